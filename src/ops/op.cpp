#include "ptec/ops/op.h"

#include "support/scanner.h"

namespace ptec {
namespace {

using Kind = Param::Kind;

Kind kindNamed(std::string_view type, bool isList, Scanner& in) {
  if (type == "Tensor") return isList ? Kind::Tensors : Kind::Tensor;
  if (type == "float") return isList ? Kind::Floats : Kind::Float;
  if (type == "int" || type == "SymInt" || type == "MemoryFormat") return isList ? Kind::Ints : Kind::Int;
  if (type == "bool") return isList ? Kind::Ints : Kind::Bool;
  if (type == "Scalar") return Kind::Scalar;
  if (type == "str") return Kind::String;
  if (type == "ScalarType") return Kind::DType;
  in.refuse("a parameter type");
}

/// Reads a type such as `Tensor(a)`, `int[2]?` or `Tensor?[]`.
Param parseType(Scanner& in) {
  Param param;
  std::string_view type = in.word();
  if (in.accept("(")) {
    in.word("!->* ");
    in.expect(")");
    param.aliased = true;
  }
  param.optional = in.accept("?");
  bool isList = in.accept("[");
  if (isList) {
    if (in.peek() != ']') param.length = static_cast<int>(in.integer());
    in.expect("]");
    // A `?` before the brackets belongs to the items, and one after them to the list.
    param.optionalItems = param.optional;
    param.optional = in.accept("?");
  }
  param.kind = kindNamed(type, isList, in);
  return param;
}

std::optional<double> acceptFloat(Scanner& in) {
  size_t start = in.position();
  std::string_view text = in.word("+-.");
  double number = 0;
  int64_t integer = 0;
  if (!parseNumber(text, integer) && parseNumber(text, number)) return number;
  in.rewind(start);
  return std::nullopt;
}

double parseFloat(Scanner& in) {
  std::optional<double> number = acceptFloat(in);
  return number ? *number : static_cast<double>(in.integer());
}

/// Makes `arg` the kind of `param` where PyTorch would. False if it cannot be.
bool coerce(Arg& arg, const Param& param) {
  if (arg.isNone()) return param.optional;
  bool isEmptyList = arg.is<Shape>() && arg.as<Shape>().empty();
  switch (param.kind) {
    case Kind::Tensor:
    case Kind::Scalar: return arg.is<Operand*>() || arg.isNumber();
    case Kind::Tensors:
      if (isEmptyList) arg = Operands();
      return arg.is<Operands>() && (param.optionalItems || std::ranges::count(arg.as<Operands>(), nullptr) == 0);
    case Kind::Int:
      if (arg.is<bool>()) arg = static_cast<int>(arg.as<bool>());
      return arg.is<Sym>();
    case Kind::Ints:
      if (arg.is<Sym>()) arg = Shape{arg.as<Sym>()};
      if (!arg.is<Shape>()) return false;
      if (arg.as<Shape>().size() == 1 && param.length > 1) arg = Shape(param.length, arg.as<Shape>()[0]);
      return true;
    case Kind::Float:
      if (arg.isNumber()) arg = arg.number();
      return arg.is<double>() || arg.is<Operand*>();
    case Kind::Floats:
      if (arg.is<Shape>()) {
        Dims integers = fixedDims(arg.as<Shape>());
        arg = std::vector<double>(integers.begin(), integers.end());
      }
      return arg.is<std::vector<double>>();
    case Kind::Bool:
      if (arg.isNumber()) arg = arg.number() != 0;
      return arg.is<bool>();
    case Kind::String: return arg.is<std::string>();
    case Kind::DType: return arg.is<Sym>();
  }
  return false;
}

}  // namespace

Arg parseArg(Scanner& in, const Param& param, FunctionRef<Sym(std::string_view)> symbol,
             FunctionRef<Operand*(std::string_view)> tensor) {
  if (in.acceptWord("None")) return {};
  if (in.acceptWord("True")) return true;
  if (in.acceptWord("False")) return false;
  if (in.accept("%")) return tensor(in.word());
  if (param.kind == Kind::String) return in.quoted();
  if (param.kind == Kind::DType) {
    std::optional<DType> dtype = dtypeNamed(in.word());
    if (!dtype) in.refuse("a dtype");
    return *dtype;
  }
  if (!in.accept("[")) {
    std::optional<double> number = acceptFloat(in);
    return number ? Arg(*number) : Arg(parseSym(in, symbol));
  }
  if (param.kind == Kind::Tensors) {
    Operands tensors;
    in.list("]", [&] {
      if (in.acceptWord("None")) {
        tensors.push_back(nullptr);
      } else {
        in.expect("%");
        tensors.push_back(tensor(in.word()));
      }
    });
    return tensors;
  }
  if (param.kind == Kind::Floats) {
    std::vector<double> numbers;
    in.list("]", [&] { numbers.push_back(parseFloat(in)); });
    return numbers;
  }
  Shape integers;
  in.list("]", [&] { integers.push_back(parseSym(in, symbol)); });
  return integers;
}

Op::Op(const OpDef& row) : OpDef(row) {
  Scanner in(schema, schema);
  name = in.word(":.");
  in.expect("(");
  in.list(")", [&] {
    if (in.accept("*")) return;
    Param& param = params.emplace_back(parseType(in));
    param.name = in.word();
    if (!in.accept("=")) return;
    Arg fallback = parseArg(
        in, param, [&](std::string_view) -> Sym { in.refuse("a literal"); },
        [&](std::string_view) -> Operand* { in.refuse("a literal"); });
    if (!coerce(fallback, param)) in.refuse("a default of the parameter's type");
    param.fallback = std::move(fallback);
  });
  in.expect("->");
  auto parseResult = [&] {
    returnsList = parseType(in).kind == Kind::Tensors;
    if (!returnsList) ++resultCount;
    in.word();  // Skips the name of the result, if it has one.
  };
  if (in.accept("(")) {
    in.list(")", parseResult);
  } else {
    parseResult();
  }
}

int Op::find(std::string_view name) const {
  auto found = std::ranges::find(params, name, &Param::name);
  return found == params.end() ? -1 : static_cast<int>(found - params.begin());
}

std::string Op::outName() const {
  return format("{}{}", out.find("::") == std::string_view::npos ? "aten::" : "", out);
}

void Op::complete(std::vector<Arg>& args) const {
  require(args.size() <= params.size(), Code::Shape, "{} takes {} arguments, not {}", name, params.size(), args.size());
  for (size_t i = 0; i < params.size(); ++i) {
    const Param& param = params[i];
    if (i == args.size()) {
      if (!param.fallback) fail(Code::Shape, "{} is missing its argument `{}`", name, param.name);
      args.push_back(*param.fallback);
    } else if (!coerce(args[i], param)) {
      fail(Code::Unsupported, "{} cannot take {} for `{}`", name,
           toString(args[i], [](const Operand& tensor) { return toString(tensor.type); }), param.name);
    }
  }
}

void OpTable::add(std::span<const OpDef> rows) {
  for (const OpDef& row : rows) {
    auto known = byName_.find(row.schema.substr(0, row.schema.find('(')));
    if (known != byName_.end() && !row.kernel) {
      require(!known->second->decompose, Code::Usage, "{} has two decompositions", known->first);
      known->second->decompose = row.decompose;
      known->second->traits |= row.traits;
      continue;
    }
    Op& op = ops_.emplace_back(row);
    require(byName_.emplace(op.name, &op).second, Code::Usage, "{} is defined twice", op.name);
    if (op.kernel) byOutName_.emplace(op.outName(), &op);
  }
}

const Op* OpTable::find(std::string_view name) const {
  auto found = byName_.find(name);
  return found == byName_.end() ? nullptr : found->second;
}

const Op* OpTable::findKernel(const std::string& outName) const {
  auto found = byOutName_.find(outName);
  return found == byOutName_.end() ? nullptr : found->second;
}

const Op& OpTable::operator[](std::string_view name) const {
  const Op* op = find(name);
  require(op != nullptr, Code::Unsupported, "the operator {} is not supported", name);
  return *op;
}

}  // namespace ptec
