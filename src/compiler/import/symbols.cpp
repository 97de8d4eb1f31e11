#include "compiler/import/symbols.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/scaled_size.h"
#include "support/scanner.h"

namespace ptec {
namespace {

/// Sizes pass through division and floats on their way to `floor` or `int`.
struct Ratio {
  /// The numerator and the denominator.
  Sym top, bottom = 1;

  Sym whole() const {
    require(bottom == 1 || top % bottom == 0, Code::Unsupported, "a size is not a whole number");
    return top / bottom;
  }
  friend Ratio operator+(const Ratio& a, const Ratio& b) {
    return {a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom};
  }
  friend Ratio operator*(const Ratio& a, const Ratio& b) { return {a.top * b.top, a.bottom * b.bottom}; }
};

constexpr int64_t kScale = 1 << 16;

/// Only a float with few binary digits gives products that Python computes without rounding.
bool isShortBinary(double number) {
  return std::abs(number) < 0x1p30 && number * kScale == std::floor(number * kScale);
}

Ratio exactRatio(std::string_view text) {
  double number = 0;
  require(parseNumber(text, number) && isShortBinary(number), Code::Unsupported, "a size depends on how {} is rounded",
          text);
  auto top = static_cast<int64_t>(number * kScale);
  return {top / std::gcd(top, kScale), kScale / std::gcd(top, kScale)};
}

Ratio power(const Ratio& base, int64_t exponent) {
  constexpr int64_t kMaxExponent = 8;
  require(exponent >= -kMaxExponent && exponent <= kMaxExponent, Code::Unsupported, "a size has a large exponent");
  Ratio result{1};
  for (int64_t i = 0; i < std::abs(exponent); ++i) result = result * base;
  return exponent < 0 ? Ratio{result.bottom, result.top} : result;
}

std::optional<Ratio> applyUnary(std::string_view function, const Ratio& x) {
  if (function == "ToFloat" || function == "Identity") return x;
  if (function == "floor" || function == "FloorToInt") return Ratio{x.top / x.bottom};
  if (function == "ceiling" || function == "CeilToInt") return Ratio{-(-x.top / x.bottom)};
  if (function == "TruncToInt") return Ratio{max(x.top / x.bottom, 0) + min(-(-x.top / x.bottom), 0)};
  if (function == "Abs") return Ratio{max(x.whole(), -x.whole())};
  return std::nullopt;
}

std::optional<Ratio> applyBinary(std::string_view function, const Ratio& a, const Ratio& b) {
  if (function == "Add") return a + b;
  if (function == "Mul") return a * b;
  if (function == "Rational" || function == "IntTrueDiv" || function == "FloatTrueDiv") return a * power(b, -1);
  if (function == "Pow" || function == "PowByNatural") return power(a, b.whole().fixed());
  if (function == "FloorDiv" || function == "CleanDiv") return Ratio{(a.top * b.bottom) / (a.bottom * b.top)};
  if (function == "Mod" || function == "PythonMod") return Ratio{a.whole() % b.whole()};
  if (function == "Max") return Ratio{max(a.whole(), b.whole())};
  if (function == "Min") return Ratio{min(a.whole(), b.whole())};
  return std::nullopt;
}

using SymbolNamed = FunctionRef<Sym(const std::string&)>;
Ratio parseExpression(Scanner& in, SymbolNamed symbolNamed);

/// Reads the rest of `int(0.3 * size)`, where the product is rounded and so is no `Ratio`.
std::optional<Sym> acceptScaledSize(Scanner& in, SymbolNamed symbolNamed) {
  size_t start = in.position();
  double factor = 0;
  if (in.accept("Mul(Float(") && parseNumber(in.quoted(), factor) && factor > 0 && !isShortBinary(factor) &&
      in.accept(", precision=53), ToFloat(")) {
    Sym size = in.nested([&] { return parseExpression(in, symbolNamed); }).whole();
    in.expect(")))");
    return scaledSize(size, factor);
  }
  in.rewind(start);
  return std::nullopt;
}

/// Reads what SymPy's `srepr` writes, such as `Mul(Integer(2), Symbol('s0', integer=True))`.
Ratio parseExpression(Scanner& in, SymbolNamed symbolNamed) {
  if (in.peek() == '-' || std::isdigit(static_cast<unsigned char>(in.peek()))) return {in.integer()};
  std::string_view function = in.word();
  in.expect("(");
  if (function == "Symbol" || function == "Float") {
    std::string text = in.quoted();
    bool isInteger = false;
    while (in.accept(",")) isInteger |= in.word("=") == "integer=True";
    in.expect(")");
    if (function == "Float") return exactRatio(text);
    require(isInteger, Code::Unsupported, "a size depends on the float {}", text);
    return {symbolNamed(text)};
  }
  if (function == "TruncToInt" || function == "FloorToInt") {
    if (std::optional<Sym> size = acceptScaledSize(in, symbolNamed)) return {*size};
  }
  std::vector<Ratio> operands;
  in.list(")", [&] { operands.push_back(in.nested([&] { return parseExpression(in, symbolNamed); })); });
  if (operands.empty()) in.refuse("an operand");
  std::optional<Ratio> result = operands[0];
  if (operands.size() == 1 && function != "Integer") result = applyUnary(function, operands[0]);
  for (size_t i = 1; result && i < operands.size(); ++i) result = applyBinary(function, *result, operands[i]);
  require(result.has_value(), Code::Unsupported, "a size uses the function {}", function);
  return *result;
}

}  // namespace

Symbols::Symbols(Json rangeConstraints) {
  for (Json constraint : rangeConstraints.items()) {
    Range& range = ranges_[std::string(constraint.key())];
    if (Json low = constraint.find("min_val")) range.min = std::max(low.integer(), range.min);
    // Older releases write "no maximum" as a number just below the largest.
    if (Json high = constraint.find("max_val"); high && high.number() < 0x1p62) range.max = high.integer();
    require(range.min <= range.max, Code::Format, "the range of {} is empty", constraint.key());
  }
}

Sym Symbols::read(Json integer) {
  Json content = integer.variant();
  if (content.key() == "as_int") return content.integer();
  std::string_view text = content["expr_str"].string();
  auto [found, isNew] = parsed_.try_emplace(text);
  if (!isNew) return found->second;
  try {
    Scanner in(text, "a size expression");
    found->second =
        parseExpression(in, [&](const std::string& name) { return Sym::symbol(name, ranges_[name]); }).whole();
  } catch (const Error&) {
    found->second = Sym::symbol(format("({})", text), {});
  }
  Json hint = content.find("hint") ? content["hint"].find("as_int") : Json();
  if (std::optional<Affine> form = asAffine(found->second); form && hint)
    examples_.emplace(form->symbol->text, ((Sym(hint.integer()) - form->offset) / form->scale).fixed());
  return found->second;
}

Sym Symbols::exampleOf(const Atom& symbol) const {
  // It has many divisors, so that a reshape of it is likely to be valid.
  constexpr int64_t kTypical = 24;
  if (auto found = examples_.find(symbol.text); found != examples_.end()) return found->second;
  Sym itself = Sym::symbol(symbol.text, symbol.range);
  return isOpaque(itself) ? itself : std::clamp(kTypical, symbol.range.min, symbol.range.max);
}

bool Symbols::isOpaque(const Sym& size) {
  return size.atom() && size.atom()->kind == Atom::Kind::Symbol && size.atom()->text.starts_with('(');
}

void Symbols::limit(const std::string& name, int64_t max) {
  Range& range = ranges_[name];
  require(max >= range.min, Code::Input, "--max-dim leaves no size for {}, which is at least {}", name, range.min);
  range.max = std::min(range.max, max);
  limited_.push_back(name);
  parsed_.clear();
}

void Symbols::setMinimum(const std::string& name, int64_t min) {
  ranges_[name].min = min;
  parsed_.clear();
}

bool Symbols::isLimited(const std::string& name) const { return std::ranges::count(limited_, name) > 0; }

void Symbols::waiveMinimum(const std::string& name) {
  ranges_[name].min = 0;
  waived_.push_back(name);
  parsed_.clear();
}

bool Symbols::hasWaivedMinimum(const std::string& name) const { return std::ranges::count(waived_, name) > 0; }

}  // namespace ptec
