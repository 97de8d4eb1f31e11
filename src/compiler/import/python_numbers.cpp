#include "compiler/import/python_numbers.h"

#include <algorithm>

namespace ptec {
namespace {

constexpr std::string_view kComparisons[] = {"eq", "ne", "lt", "le", "gt", "ge"};
constexpr std::string_view kArithmetic[] = {"add", "sub", "mul", "floordiv", "mod", "sym_min", "sym_max"};
constexpr std::string_view kBitwise[] = {"and_", "or_", "xor"};
constexpr std::string_view kRoundings[] = {"trunc", "floor", "ceil", "round", "sym_int"};
constexpr std::string_view kFloatFunctions[] = {"sym_float", "sqrt", "_sym_sqrt", "_sym_log2"};
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {{"min", "sym_min"},    {"max", "sym_max"},
                                                                       {"int", "sym_int"},    {"float", "sym_float"},
                                                                       {"log2", "_sym_log2"}, {"sym_not", "not"}};

bool isAmong(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool isReal(const Arg& x) { return isFloat(x.type().dtype); }
bool isTruth(const Arg& x) { return x.type().dtype == DType::Bool; }

bool isProved(std::string_view comparison, const Sym& left, const Sym& right) {
  // The ranges alone come first, because a side can be too large to do arithmetic on.
  auto isBelow = [](const Sym& a, const Sym& b) {
    return a.range().max < b.range().min || (a.range().min < b.range().max && (b - a).range().min > 0);
  };
  auto isAtMost = [](const Sym& a, const Sym& b) { return a.range().max <= b.range().min || alwaysAtMost(a, b); };
  if (comparison == "eq") return left == right;
  if (comparison == "ne") {
    // A slice "to the end" compares a size with the largest integer.
    if ((left == Range::kUnbounded) != (right == Range::kUnbounded)) return true;
    return isBelow(left, right) || isBelow(right, left);
  }
  if (comparison == "lt") return isBelow(left, right);
  if (comparison == "gt") return isBelow(right, left);
  return comparison == "le" ? isAtMost(left, right) : isAtMost(right, left);
}

std::optional<Sym> computeSize(std::string_view function, const Sym& a, const Sym& b) {
  if (function == "add") return a + b;
  if (function == "sub") return a - b;
  if (function == "mul") return a * b;
  if (function == "sym_min") return min(a, b);
  if (function == "sym_max") return max(a, b);
  // The stock runtime crashes when a size is divided by zero, whereas its kernels on tensors report it.
  if (b.range().min <= 0) return std::nullopt;
  return function == "floordiv" ? a / b : a % b;
}

}  // namespace

Arg PythonNumbers::addNode(std::string_view function, std::vector<Arg> operands, DType result) {
  const Op& op = graph_.ops()["ptec::python"];
  operands.insert(operands.begin(), std::string(function));
  op.complete(operands);
  return graph_.addNode(op, std::move(operands), {{.dtype = result, .weak = true}}, loc_).result();
}

void PythonNumbers::assertTrue(const Arg& condition, const std::string& message) {
  Arg holds = truth(condition);
  if (holds.is<bool>() && holds.as<bool>()) return;
  graph_.addNode(graph_.ops()["aten::_assert_scalar"], {holds, message}, {}, loc_);
}

Arg PythonNumbers::truth(const Arg& x) { return isTruth(x) ? x : binary("ne", x, 0); }

Arg PythonNumbers::call(std::string_view function, std::vector<Arg> operands) {
  for (auto [synonym, name] : kSynonyms) {
    if (function == synonym) function = name;
  }
  if (operands.size() == 1) return unary(function, operands[0]);
  if (function == "if" && operands.size() == 3) {
    const Arg& chosen = operands[0];
    const Arg& other = operands[2];
    return addNode("sym_ite", {truth(operands[1]), chosen, other}, promote(chosen.type().dtype, other.type().dtype));
  }
  bool takesMany = function == "sym_min" || function == "sym_max";
  require(operands.size() == 2 || (takesMany && !operands.empty()), Code::Unsupported,
          "`{}` of {} numbers is not supported", function, operands.size());
  Arg result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) result = binary(function, result, operands[i]);
  return result;
}

Arg PythonNumbers::unary(std::string_view function, const Arg& x) {
  if (function == "not") return addNode("sym_not", {truth(x)}, DType::Bool);
  require(!isTruth(x), Code::Unsupported, "`{}` of a bool is not supported", function);
  if (isAmong(function, kFloatFunctions)) return addNode(function, {x}, DType::F64);
  if (isAmong(function, kRoundings)) return isReal(x) ? addNode(function, {x}, DType::I64) : x;
  require(function == "neg" || function == "abs", Code::Unsupported, "the function `{}` is not supported", function);
  if (!x.is<Sym>()) return addNode(function, {x}, x.type().dtype);
  const Sym& size = x.as<Sym>();
  return function == "neg" ? -size : max(size, -size);
}

Arg PythonNumbers::logical(std::string_view function, const Arg& a, const Arg& b) {
  require(isTruth(a) && isTruth(b), Code::Unsupported, "`{}` is supported only between bools", function);
  bool decisive = function == "or";
  if (a.is<bool>()) return a.as<bool>() == decisive ? a : b;
  if (b.is<bool>()) return b.as<bool>() == decisive ? b : a;
  return addNode(decisive ? "or_" : "and_", {a, b}, DType::Bool);
}

Arg PythonNumbers::power(const Arg& base, const Arg& exponent) {
  Arg real = addNode("pow", {unary("sym_float", base), unary("sym_float", exponent)}, DType::F64);
  if (isReal(base) || isReal(exponent)) return real;
  // Python's integers have no limit, so a power that a float cannot hold exactly has to fail.
  assertTrue(logical("and", binary("ge", exponent, 0), binary("le", unary("abs", real), 0x1p52)),
             "a power of sizes is a whole number of at most 2**52");
  return unary("round", real);
}

Arg PythonNumbers::binary(std::string_view function, const Arg& a, const Arg& b) {
  if (function == "and" || function == "or") return logical(function, a, b);
  bool areSizes = a.is<Sym>() && b.is<Sym>();
  if (isAmong(function, kComparisons)) {
    if (areSizes && isProved(function, a.as<Sym>(), b.as<Sym>())) return true;
    return addNode(function, {a, b}, DType::Bool);
  }
  DType dtype = promote(a.type().dtype, b.type().dtype);
  if (isAmong(function, kBitwise) && !isFloat(dtype)) return addNode(function, {a, b}, dtype);
  require(dtype != DType::Bool, Code::Unsupported, "`{}` of bools is not supported", function);
  if (function == "truediv") return addNode(function, {a, b}, DType::F64);
  if (function == "pow") return power(a, b);
  if (function == "lshift" || function == "rshift")
    return binary(function == "lshift" ? "mul" : "floordiv", a, power(2, b));
  require(isAmong(function, kArithmetic), Code::Unsupported, "`{}` of two numbers is not supported", function);
  std::optional<Sym> size = areSizes ? computeSize(function, a.as<Sym>(), b.as<Sym>()) : std::nullopt;
  return size ? Arg(*size) : addNode(function, {a, b}, dtype);
}

}  // namespace ptec
