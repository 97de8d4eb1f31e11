#include "ptec/ops/arg.h"

#include <utility>

namespace ptec {
namespace {

/// Always reads back as a float.
std::string floatText(double number) {
  std::string text = format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

void Arg::refuseKind() const {
  require(!is<Operand*>(), Code::Unsupported, "a number that is computed at run time is used where it must be fixed");
  fail(Code::Shape, "the argument {} is not of the kind that the operator needs",
       toString(*this, [](const Operand& tensor) { return toString(tensor.type); }));
}

double Arg::number() const {
  if (is<bool>()) return as<bool>() ? 1 : 0;
  return is<Sym>() ? static_cast<double>(as<Sym>().fixed()) : as<double>();
}

Type Arg::type() const {
  if (!isNumber()) return as<Operand*>()->type;
  DType dtype = DType::F64;
  if (is<bool>()) dtype = DType::Bool;
  if (is<Sym>()) dtype = DType::I64;
  return {.dtype = dtype, .weak = true};
}

void Arg::forEachOperand(FunctionRef<void(Operand*&)> visit) {
  if (is<Operand*>()) visit(as<Operand*>());
  if (!is<Operands>()) return;
  for (Operand*& tensor : as<Operands>()) {
    if (tensor) visit(tensor);
  }
}

void Arg::forEachOperand(FunctionRef<void(Operand*)> visit) const {
  const_cast<Arg*>(this)->forEachOperand([&](Operand*& tensor) { visit(tensor); });
}

void Arg::forEachSym(FunctionRef<void(Sym&)> visit) {
  if (is<Sym>()) visit(as<Sym>());
  if (!is<Shape>()) return;
  for (Sym& integer : as<Shape>()) visit(integer);
}

void Arg::forEachSym(FunctionRef<void(const Sym&)> visit) const {
  const_cast<Arg*>(this)->forEachSym([&](Sym& integer) { visit(integer); });
}

std::string toString(const Arg& arg, FunctionRef<std::string(const Operand&)> name) {
  if (arg.is<bool>()) return arg.as<bool>() ? "True" : "False";
  if (arg.is<Sym>()) return toString(arg.as<Sym>());
  if (arg.is<double>()) return floatText(arg.as<double>());
  if (arg.is<std::string>()) return quote(arg.as<std::string>());
  if (arg.is<Shape>()) return toString(arg.as<Shape>());
  if (arg.is<std::vector<double>>()) return format("[{}]", join(arg.as<std::vector<double>>(), ", ", floatText));
  if (arg.is<Operand*>()) return name(*arg.as<Operand*>());
  if (arg.isNone()) return "None";
  return format("[{}]", join(arg.as<Operands>(), ", ", [&](const Operand* t) { return t ? name(*t) : "None"; }));
}

}  // namespace ptec
