#include "ptec/support/sym.h"

#include <algorithm>
#include <numeric>

#include "support/checked.h"
#include "support/scanner.h"

namespace ptec {
namespace {

using AtomPtr = std::shared_ptr<const Atom>;
constexpr int64_t kUnbounded = Range::kUnbounded;

bool isUnbounded(int64_t bound) { return bound == kUnbounded || bound <= -kUnbounded; }

int64_t saturatingAdd(int64_t a, int64_t b) {
  if (isUnbounded(a)) return a;
  int64_t sum = 0;
  if (!isUnbounded(b) && !__builtin_add_overflow(a, b, &sum)) return sum;
  return b > 0 ? kUnbounded : -kUnbounded;
}

int64_t saturatingMul(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (!isUnbounded(a) && !isUnbounded(b) && !__builtin_mul_overflow(a, b, &product)) return product;
  return (a > 0) == (b > 0) ? kUnbounded : -kUnbounded;
}

/// The range of a function that is monotonic in each argument.
Range overCorners(Range a, Range b, int64_t (*function)(int64_t, int64_t)) {
  auto [low, high] =
      std::minmax({function(a.min, b.min), function(a.min, b.max), function(a.max, b.min), function(a.max, b.max)});
  return {low, high};
}

Range quotientRange(Range a, Range b) {
  if (b.min < 0) return {};
  b = {std::max<int64_t>(b.min, 1), std::max<int64_t>(b.max, 1)};
  return overCorners(a, b, [](int64_t x, int64_t y) { return isUnbounded(x) ? x : floorDiv(x, y); });
}

bool atomBefore(const AtomPtr& a, const AtomPtr& b) { return a->text < b->text; }
bool factorsBefore(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.factors, b.factors, atomBefore);
}
bool sameFactors(const Term& a, const Term& b) {
  return std::ranges::equal(a.factors, b.factors, [](auto& x, auto& y) { return x->text == y->text; });
}

/// Parenthesized unless it is a single name or number.
std::string operandText(const Sym& value) {
  const Atom* atom = value.atom();
  bool simple = value.isConstant() ? value.offset() >= 0 : atom != nullptr;
  return simple ? toString(value) : format("({})", value);
}

}  // namespace

struct Polynomial {
  std::vector<Term> terms;

  /// Sorts the terms and merges the like ones.
  static Sym make(std::vector<Term> terms, int64_t offset) {
    std::ranges::sort(terms, factorsBefore);
    std::vector<Term> merged;
    for (Term& term : terms) {
      if (term.factors.empty()) {
        offset = checkedAdd(offset, term.coefficient);
      } else if (!merged.empty() && sameFactors(merged.back(), term)) {
        merged.back().coefficient = checkedAdd(merged.back().coefficient, term.coefficient);
      } else {
        merged.push_back(std::move(term));
      }
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    constexpr size_t kMaxTerms = 1000;
    require(merged.size() <= kMaxTerms, Code::Unsupported, "a size expression has more than {} terms", kMaxTerms);
    Sym result(offset);
    if (!merged.empty()) result.polynomial_ = std::make_shared<Polynomial>(std::move(merged));
    return result;
  }

  static Sym of(Atom atom) {
    if (atom.kind != Atom::Kind::Symbol && atom.range.min == atom.range.max) return atom.range.min;
    return make({{1, {std::make_shared<Atom>(std::move(atom))}}}, 0);
  }
};

namespace {

std::vector<Term> allTerms(const Sym& value) {
  std::vector<Term> terms = value.terms();
  if (value.offset() != 0) terms.push_back({value.offset(), {}});
  return terms;
}

/// Splits `value` into `divisor * quotient + rest`, moving over the terms that `divisor` divides.
std::pair<Sym, Sym> divideTerms(const Sym& value, const Sym& divisor) {
  if (value == divisor) return {1, 0};
  std::vector<Term> divisors = allTerms(divisor);
  if (divisors.size() != 1) return {0, value};
  const Term& by = divisors[0];
  std::vector<Term> quotient;
  for (const Term& term : allTerms(value)) {
    bool divides = term.factors.empty() || floorMod(term.coefficient, by.coefficient) == 0;
    if (!divides || !std::ranges::includes(term.factors, by.factors, atomBefore)) continue;
    Term& part = quotient.emplace_back(floorDiv(term.coefficient, by.coefficient));
    std::ranges::set_difference(term.factors, by.factors, std::back_inserter(part.factors), atomBefore);
  }
  Sym whole = Polynomial::make(std::move(quotient), 0);
  return {whole, value - whole * divisor};
}

Sym extremum(Atom::Kind kind, const Sym& a, const Sym& b) {
  bool isMin = kind == Atom::Kind::Min;
  Range x = a.range();
  Range y = b.range();
  // Comparing the ranges first avoids subtracting from INT64_MAX, which means "to the end" in a slice.
  if (x.max <= y.min) return isMin ? a : b;
  if (y.max <= x.min) return isMin ? b : a;
  if (alwaysAtMost(a, b)) return isMin ? a : b;
  if (alwaysAtMost(b, a)) return isMin ? b : a;
  Range range = isMin ? Range{std::min(x.min, y.min), std::min(x.max, y.max)}
                      : Range{std::max(x.min, y.min), std::max(x.max, y.max)};
  std::string first = toString(a);
  std::string second = toString(b);
  if (second < first) std::swap(first, second);
  return Polynomial::of({kind, format("{}({}, {})", isMin ? "min" : "max", first, second), range, a, b});
}

Sym rebuild(const Atom& atom, FunctionRef<Sym(const Atom&)> valueOfSymbol) {
  if (atom.kind == Atom::Kind::Symbol) return valueOfSymbol(atom);
  Sym left = atom.left.substitute(valueOfSymbol);
  Sym right = atom.right.substitute(valueOfSymbol);
  if (atom.kind == Atom::Kind::FloorDiv) return left / right;
  return atom.kind == Atom::Kind::Mod ? left % right : extremum(atom.kind, left, right);
}

}  // namespace

Sym Sym::symbol(std::string name, Range range) {
  return Polynomial::of({Atom::Kind::Symbol, std::move(name), range, {}, {}});
}

bool Sym::isUnknown() const { return atom() && atom()->text == "?"; }

void Sym::refuseVarying() const {
  fail(Code::Unsupported, "a size here must be fixed, but it is {}; export with that dim static", *this);
}

const std::vector<Term>& Sym::terms() const {
  static const std::vector<Term> kNone;
  return polynomial_ ? polynomial_->terms : kNone;
}

const Atom* Sym::atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

Range Sym::range() const {
  Range sum{constant_, constant_};
  for (const Term& term : terms()) {
    Range product{term.coefficient, term.coefficient};
    for (const AtomPtr& factor : term.factors) product = overCorners(product, factor->range, saturatingMul);
    sum = {saturatingAdd(sum.min, product.min), saturatingAdd(sum.max, product.max)};
  }
  return sum;
}

void Sym::forEachSymbol(FunctionRef<void(const Atom&)> visit) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind == Atom::Kind::Symbol) visit(*factor);
      factor->left.forEachSymbol(visit);
      factor->right.forEachSymbol(visit);
    }
  }
}

Sym Sym::substitute(FunctionRef<Sym(const Atom&)> valueOfSymbol) const {
  Sym sum = constant_;
  for (const Term& term : terms()) {
    Sym product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product *= rebuild(*factor, valueOfSymbol);
    sum += product;
  }
  return sum;
}

Sym operator+(const Sym& a, const Sym& b) {
  Sym sum = a.isConstant() ? b : a;
  sum.constant_ = checkedAdd(a.constant_, b.constant_);
  if (a.isConstant() || b.isConstant()) return sum;
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Polynomial::make(std::move(terms), sum.constant_);
}

Sym operator*(const Sym& a, const Sym& b) {
  if (a.isConstant() && b.isConstant()) return checkedMul(a.constant_, b.constant_);
  std::vector<Term> terms;
  for (const Term& x : allTerms(a)) {
    for (const Term& y : allTerms(b)) {
      Term& product = terms.emplace_back(checkedMul(x.coefficient, y.coefficient));
      std::ranges::merge(x.factors, y.factors, std::back_inserter(product.factors), atomBefore);
    }
  }
  return Polynomial::make(std::move(terms), 0);
}

Sym operator/(const Sym& a, const Sym& b) {
  require(b != 0, Code::Shape, "a size is divided by zero");
  if (a.isConstant() && b.isConstant()) return floorDiv(a.constant_, b.constant_);
  auto [whole, rest] = divideTerms(a, b);
  if (rest == 0) return whole;
  if (b.isConstant() && b.constant_ > 0) {
    int64_t common = b.constant_;
    for (const Term& term : rest.terms()) common = std::gcd(common, term.coefficient);
    if (common > 1 && !rest.isConstant()) return whole + divideTerms(rest, common).first / (b.constant_ / common);
    // (x // m + k) // n is (x + k m) // (m n), which keeps chains of strided layers flat.
    Sym varying = rest - rest.constant_;
    const Atom* inner = varying.atom();
    if (inner && inner->kind == Atom::Kind::FloorDiv && alwaysAtMost(1, inner->right)) {
      return whole + (inner->left + rest.constant_ * inner->right) / (inner->right * b);
    }
  }
  return whole + Polynomial::of({Atom::Kind::FloorDiv, format("({} / {})", operandText(rest), operandText(b)),
                                 quotientRange(rest.range(), b.range()), rest, b});
}

Sym operator%(const Sym& a, const Sym& b) {
  require(b != 0, Code::Shape, "a size is divided by zero");
  if (a.isConstant() && b.isConstant()) return floorMod(a.constant_, b.constant_);
  Sym rest = divideTerms(a, b).second;
  if (rest == 0 || (alwaysAtMost(0, rest) && alwaysAtMost(rest + 1, b))) return rest;
  Range range = b.range().min >= 0 ? Range{0, saturatingAdd(b.range().max, -1)} : Range{};
  return Polynomial::of({Atom::Kind::Mod, format("({} % {})", operandText(rest), operandText(b)), range, rest, b});
}

bool operator==(const Sym& a, const Sym& b) {
  if (a.constant_ != b.constant_) return false;
  auto sameTerm = [](const Term& x, const Term& y) { return x.coefficient == y.coefficient && sameFactors(x, y); };
  return a.polynomial_ == b.polynomial_ || std::ranges::equal(a.terms(), b.terms(), sameTerm);
}

Sym min(const Sym& a, const Sym& b) { return extremum(Atom::Kind::Min, a, b); }
Sym max(const Sym& a, const Sym& b) { return extremum(Atom::Kind::Max, a, b); }

std::string toString(const Sym& value) {
  if (value.isConstant()) return format("{}", value.offset());
  std::string text;
  for (const Term& term : allTerms(value)) {
    if (term.coefficient < 0) {
      text += text.empty() ? "-" : " - ";
    } else if (!text.empty()) {
      text += " + ";
    }
    uint64_t magnitude = term.coefficient < 0 ? 0 - static_cast<uint64_t>(term.coefficient) : term.coefficient;
    if (magnitude != 1 || term.factors.empty()) text += format("{}{}", magnitude, term.factors.empty() ? "" : "*");
    text += join(term.factors, "*", [](const AtomPtr& atom) { return atom->text; });
  }
  return text;
}

namespace {

Sym parseFactor(Scanner& in, FunctionRef<Sym(std::string_view)> symbolNamed) {
  size_t start = in.position();
  bool negative = in.accept("-");
  if (in.peek() >= '0' && in.peek() <= '9') {
    in.rewind(start);
    return in.integer();
  }
  std::string_view name = in.word();
  Sym value;
  if (name.empty() || name == "min" || name == "max") {
    in.expect("(");
    value = parseSym(in, symbolNamed);
    if (!name.empty()) {
      in.expect(",");
      value = extremum(name == "min" ? Atom::Kind::Min : Atom::Kind::Max, value, parseSym(in, symbolNamed));
    }
    in.expect(")");
  } else {
    value = symbolNamed(name);
  }
  return negative ? -value : value;
}

Sym parseProduct(Scanner& in, FunctionRef<Sym(std::string_view)> symbolNamed) {
  Sym value = parseFactor(in, symbolNamed);
  while (true) {
    if (in.accept("*")) {
      value *= parseFactor(in, symbolNamed);
    } else if (in.accept("/")) {
      value = value / parseFactor(in, symbolNamed);
    } else if (in.accept("% ")) {  // Without the space it starts a value's name.
      value = value % parseFactor(in, symbolNamed);
    } else {
      return value;
    }
  }
}

}  // namespace

Sym parseSym(Scanner& in, FunctionRef<Sym(std::string_view)> symbolNamed) {
  return in.nested([&] {
    Sym value = parseProduct(in, symbolNamed);
    while (in.peek() == '+' || in.peek() == '-') {
      if (in.accept("+")) {
        value = value + parseProduct(in, symbolNamed);
      } else {
        in.expect("-");
        value = value - parseProduct(in, symbolNamed);
      }
    }
    return value;
  });
}

std::optional<Affine> asAffine(const Sym& value) {
  if (value.terms().size() != 1) return std::nullopt;
  const Term& term = value.terms()[0];
  if (term.factors.size() != 1 || term.factors[0]->kind != Atom::Kind::Symbol) return std::nullopt;
  return Affine{term.factors[0].get(), term.coefficient, value.offset()};
}

}  // namespace ptec
