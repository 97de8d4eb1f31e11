// Integers that may depend on sizes known only at run time.
#pragma once

#include <concepts>
#include <optional>

#include "ptec/support/error.h"
#include "ptec/support/function_ref.h"

namespace ptec {

class Scanner;

/// Both ends are included. The extremes of int64 stand for "no bound".
struct Range {
  static constexpr int64_t kUnbounded = INT64_MAX;
  int64_t min = -kUnbounded;
  int64_t max = kUnbounded;

  bool contains(int64_t value) const { return min <= value && value <= max; }
};

struct Atom;
struct Term;

/// A constant, or a polynomial over atoms kept in one canonical form.
///
/// `a == b` compares forms: when it holds the two are equal for every input, but when it does not
/// they may still be equal for some, or even all. Use `mayEqual` to reject and `==` to optimise.
class Sym {
 public:
  Sym() = default;
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Sym(T value) : constant_(static_cast<int64_t>(value)) {}

  /// Symbols are told apart by name.
  static Sym symbol(std::string name, Range range);
  /// A size that is known only once the operator has run. The builder gives it a name.
  static Sym unknown(Range range) { return symbol("?", range); }
  bool isUnknown() const;

  bool isConstant() const { return !polynomial_; }
  /// The constant; anything else is refused as unsupported.
  int64_t fixed() const {
    if (polynomial_) refuseVarying();
    return constant_;
  }
  Range range() const;
  int64_t upperBound() const { return range().max; }

  /// The value is `offset()` plus the sum of `terms()`.
  int64_t offset() const { return constant_; }
  const std::vector<Term>& terms() const;
  /// The atom, if this is exactly one.
  const Atom* atom() const;

  void forEachSymbol(FunctionRef<void(const Atom&)> visit) const;
  Sym substitute(FunctionRef<Sym(const Atom&)> valueOfSymbol) const;

  friend Sym operator+(const Sym& a, const Sym& b);
  friend Sym operator*(const Sym& a, const Sym& b);
  friend Sym operator-(const Sym& a) { return a * -1; }
  friend Sym operator-(const Sym& a, const Sym& b) { return a + -b; }
  /// Floor division and its remainder, as in Python.
  friend Sym operator/(const Sym& a, const Sym& b);
  friend Sym operator%(const Sym& a, const Sym& b);
  friend bool operator==(const Sym& a, const Sym& b);
  Sym& operator+=(const Sym& other) { return *this = *this + other; }
  Sym& operator*=(const Sym& other) { return *this = *this * other; }

 private:
  friend struct Polynomial;
  [[noreturn]] void refuseVarying() const;

  int64_t constant_ = 0;
  std::shared_ptr<const struct Polynomial> polynomial_;
};

/// A factor of a polynomial: a symbol, or a division, remainder, minimum or maximum that does not simplify.
struct Atom {
  enum class Kind : uint8_t { Symbol, FloorDiv, Mod, Min, Max };
  Kind kind;
  /// A symbol's name, or the printed form of the rest. Atoms are compared and ordered by it.
  std::string text;
  Range range;
  Sym left, right;
};

struct Term {
  int64_t coefficient;
  std::vector<std::shared_ptr<const Atom>> factors;
};

Sym min(const Sym& a, const Sym& b);
Sym max(const Sym& a, const Sym& b);
inline Sym ceilDiv(const Sym& a, const Sym& b) { return (a + b - 1) / b; }

inline bool alwaysAtMost(const Sym& a, const Sym& b) { return (b - a).range().min >= 0; }
inline bool mayBeAtMost(const Sym& a, const Sym& b) { return (b - a).range().max >= 0; }
inline bool mayEqual(const Sym& a, const Sym& b) { return a == b || (b - a).range().contains(0); }

std::string toString(const Sym& value);
/// Reads what `toString` writes.
Sym parseSym(Scanner& in, FunctionRef<Sym(std::string_view)> symbolNamed);

/// `scale * symbol + offset`: the only form from which a symbol can be read back off an input's size.
struct Affine {
  const Atom* symbol;
  int64_t scale, offset;
};
std::optional<Affine> asAffine(const Sym& value);

}  // namespace ptec
