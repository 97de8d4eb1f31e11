#include "compiler/codegen/spelling.h"

#include <cmath>

namespace ptec::codegen {
namespace {

Text spellAtom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return atom.text;
  Text left = spell(atom.left);
  Text right = spell(atom.right);
  bool roundsAsC = alwaysAtMost(0, atom.left) && alwaysAtMost(0, atom.right);
  switch (atom.kind) {
    case Atom::Kind::FloorDiv:
      return roundsAsC ? format("({} / {})", left, right) : format("floorDivide({}, {})", left, right);
    case Atom::Kind::Mod:
      return roundsAsC ? format("({} % {})", left, right) : format("floorRemainder({}, {})", left, right);
    default: return format("{}<int>({}, {})", atom.kind == Atom::Kind::Min ? "least" : "greatest", left, right);
  }
}

Text spellNonFinite(double number) {
  if (std::isnan(number)) return "NOT_A_NUMBER";
  return number > 0 ? "ENDLESS" : "(-ENDLESS)";
}

}  // namespace

std::string_view valueType(DType dtype) {
  switch (dtype) {
    case DType::U8: return "unsigned char";
    case DType::I8: return "signed char";
    case DType::I16: return "short";
    case DType::I32: return "int";
    case DType::I64: return "long long";
    case DType::F64: return "double";
    case DType::Bool: return "bool";
    default: return "float";
  }
}

std::string_view storageType(DType dtype) {
  if (dtype == DType::F16) return "Half";
  return valueType(dtype == DType::Bool ? DType::U8 : dtype);
}

Text cast(const Text& value, DType from, DType to) {
  if (from == to) return value;
  if (to == DType::F16) return format("widen(toHalf((float){}))", value);
  // As in PyTorch, a negative float wraps around in a byte.
  return format("({}){}{}", valueType(to), isFloat(from) && to == DType::U8 ? "(long long)" : "", value);
}

Text spell(const Sym& size) {
  if (size.atom()) return spellAtom(*size.atom());
  std::vector<Text> terms;
  for (const Term& term : size.terms()) {
    Text factors = join(term.factors, " * ", [](const auto& atom) { return spellAtom(*atom); });
    terms.push_back(term.coefficient == 1 ? factors : format("{} * {}", term.coefficient, factors));
  }
  if (size.offset() != 0 || terms.empty()) terms.push_back(format("{}", size.offset()));
  return size.isConstant() && size.offset() >= 0 ? terms[0] : format("({})", join(terms, " + "));
}

Text literal(const Arg& number, DType dtype) {
  Text text = number.is<Sym>() ? spell(number.as<Sym>()) : format("({:#})", number.number());
  if (number.is<double>() && !std::isfinite(number.number())) text = spellNonFinite(number.number());
  if (dtype == DType::F64 || dtype == DType::I64) return format("({}){}", valueType(dtype), text);
  return cast(text, number.is<Sym>() ? DType::I64 : DType::F64, dtype);
}

Text fillIn(std::string_view pattern, std::span<const Text> operands, DType dtype) {
  Text text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else {
      ++i;
      text += pattern[i] == 'T' ? valueType(dtype) : operands[pattern[i] - '0'];
    }
  }
  return text;
}

}  // namespace ptec::codegen
