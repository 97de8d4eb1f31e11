// One argument of an operator. The IR, shape inference and kernels all share this form.
#pragma once

#include <variant>

#include "ptec/support/type.h"

namespace ptec {

/// A tensor argument, as far as inference sees it. The IR's `Value` and the kernels' `Slot` extend it.
struct Operand {
  Type type;
};

/// Entries of a `Tensor?[]` may be null.
using Operands = std::vector<Operand*>;

class Arg {
 public:
  /// None.
  Arg() = default;
  template <std::same_as<bool> T>
  Arg(T flag) : value_(flag) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Arg(T integer) : value_(Sym(integer)) {}
  template <std::floating_point T>
  Arg(T number) : value_(static_cast<double>(number)) {}
  Arg(Sym integer) : value_(std::move(integer)) {}
  Arg(DType dtype) : value_(Sym(static_cast<int>(dtype))) {}
  Arg(const char* text) : value_(std::string(text)) {}
  Arg(std::string text) : value_(std::move(text)) {}
  Arg(Shape integers) : value_(std::move(integers)) {}
  Arg(const Dims& integers) : value_(toShape(integers)) {}
  Arg(std::vector<double> numbers) : value_(std::move(numbers)) {}
  Arg(Operand* tensor) {
    if (tensor) value_ = tensor;
  }
  Arg(Operands tensors) : value_(std::move(tensors)) {}

  bool isNone() const { return is<std::monostate>(); }
  bool isNumber() const { return is<bool>() || is<Sym>() || is<double>(); }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(value_);
  }
  template <class T>
  const T& as() const {
    if (!is<T>()) refuseKind();
    return *std::get_if<T>(&value_);
  }
  template <class T>
  T& as() {
    return const_cast<T&>(std::as_const(*this).as<T>());
  }

  /// A bool, fixed integer or float, as a float.
  double number() const;
  /// The type of a tensor, or the weak type of a number.
  Type type() const;

  /// Calls `visit(Operand*&)` for each tensor in this argument.
  void forEachOperand(FunctionRef<void(Operand*&)> visit);
  void forEachOperand(FunctionRef<void(Operand*)> visit) const;
  /// Calls `visit(Sym&)` for each integer in this argument.
  void forEachSym(FunctionRef<void(Sym&)> visit);
  void forEachSym(FunctionRef<void(const Sym&)> visit) const;

 private:
  [[noreturn]] void refuseKind() const;

  std::variant<std::monostate, bool, Sym, double, std::string, Shape, std::vector<double>, Operand*, Operands> value_;
};

/// As written in the text IR; `name` spells the tensors.
std::string toString(const Arg& arg, FunctionRef<std::string(const Operand&)> name);

}  // namespace ptec
