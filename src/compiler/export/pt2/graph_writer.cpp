#include "compiler/export/pt2/graph_writer.h"

#include <unordered_set>

#include "compiler/export/pt2/to_aten.h"
#include "compiler/import/pt2_archive.h"
#include "compiler/ir/structure.h"

namespace ptec {
namespace {

constexpr std::string_view kNone = R"({"as_none":true})";
constexpr int kPositional = 1;

std::string jsonOf(const auto& value) {
  JsonWriter json;
  json.value(value);
  return json.text();
}

std::string listOf(const auto& items, auto spell) { return '[' + join(items, ",", spell) + ']'; }
std::string numberCalled(std::string_view name) { return tagged("as_name", jsonOf(name)); }

/// An operator takes a fixed integer as itself, not as a symbolic one.
std::string integerArgument(const std::string& integer) {
  return integer.starts_with(R"({"as_int")") ? integer : tagged("as_sym_int", integer);
}

Sym asSym(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::FloorDiv: return atom.left / atom.right;
    case Atom::Kind::Mod: return atom.left % atom.right;
    case Atom::Kind::Min: return min(atom.left, atom.right);
    case Atom::Kind::Max: return max(atom.left, atom.right);
    default: return Sym::symbol(atom.text, atom.range);
  }
}

void writeLocation(JsonWriter& json, const Loc& loc) {
  if (!loc) return;
  if (!loc->file.empty()) json.field("stack_trace", format("File \"{}\", line {}", loc->file, loc->line));
  if (!loc->module.empty() && loc->module.find_first_of(",;()[]") == std::string::npos)
    json.field("nn_module_stack", format("{0},{0},torch.nn.Module", loc->module));
}

}  // namespace

std::string tagged(std::string_view tag, std::string_view content) { return format(R"({{"{}":{}}})", tag, content); }
std::string tensorCalled(std::string_view name) { return tagged("name", jsonOf(name)); }

std::string ProgramScope::newName(std::string_view wanted) {
  // The prefix keeps it apart from Python's keywords, and from the names that PyTorch's generated code uses.
  std::string stem = format("{}{}", wanted.starts_with("v_") ? "" : "v_", wanted);
  std::ranges::replace_if(stem, [](unsigned char c) { return !std::isalnum(c); }, '_');
  std::string name = stem;
  for (size_t i = names.size(); names.contains(name); ++i) name = format("{}_{}", stem, i);
  names.insert(name);
  return name;
}

std::vector<ConstantPtr> constantsOf(const Graph& graph) {
  std::vector<ConstantPtr> constants;
  std::unordered_set<std::string_view> seen;
  graph.forEachNode([&](const Node& node) {
    node.forEachInput([&](const Value* input) {
      if (input->constant && seen.insert(input->constant->identity()).second) constants.push_back(input->constant);
    });
  });
  return constants;
}

const std::string& GraphWriter::nameOf(const Value* value) const {
  return value->constant ? constants_.at(value->constant->identity()) : values_.at(value);
}

std::string GraphWriter::defineTensor(const Type& type, std::string_view wanted) {
  std::string name = program_.newName(wanted);
  program_.sizes.writeType(tensors_.key(name), type);
  learnSizes(name, type);
  return name;
}

void GraphWriter::learnSizes(const std::string& tensor, const Type& type) {
  for (int d = 0; d < type.rank(); ++d) {
    if (std::optional<Affine> size = asAffine(type.shape[d]))
      sources_.try_emplace(size->symbol->text, tensor, d, size->scale, size->offset);
  }
}

std::string GraphWriter::defineInteger(const Sym& size) {
  std::string name = program_.newName("size");
  program_.sizes.writeInteger(integers_.key(name), size);
  computed_[toString(size)] = name;
  return name;
}

std::string GraphWriter::addInput(const Value& value, std::string_view name) {
  std::string tensor = defineTensor(value.type, name);
  values_[&value] = tensor;
  inputs_.raw(tagged("as_tensor", tensorCalled(tensor)));
  return tensor;
}

std::string GraphWriter::addInput(const Constant& constant) {
  std::string name = defineTensor(constant.type(), "constant");
  constants_[constant.identity()] = name;
  inputs_.raw(tagged("as_tensor", tensorCalled(name)));
  return name;
}

void GraphWriter::addNode(std::string_view target, const Inputs& inputs, const std::string& outputs) {
  nodes_.object([&] {
    nodes_.field("target", target);
    nodes_.key("inputs").objects(inputs, [&](const auto& input) {
      nodes_.field("name", input.first);
      nodes_.key("arg").raw(input.second);
      if (input.first.empty()) nodes_.field("kind", kPositional);
    });
    nodes_.key("outputs").raw('[' + outputs + ']');
    nodes_.key("metadata").object([&] { writeLocation(nodes_, loc_); });
    if (target.starts_with("torch.ops.higher_order")) nodes_.field("is_hop_single_tensor_return", false);
  });
}

std::string GraphWriter::integer(const Sym& size) {
  if (size.isConstant()) return tagged("as_int", jsonOf(size.fixed()));
  auto found = computed_.find(toString(size));
  return numberCalled(found == computed_.end() ? compute(size) : found->second);
}

std::string GraphWriter::arithmetic(std::string_view function, const Sym& left, const Sym& right, const Sym& result) {
  Inputs inputs{{"a", integerArgument(integer(left))}, {"b", integerArgument(integer(right))}};
  std::string name = defineInteger(result);
  addNode(function, inputs, integerArgument(numberCalled(name)));
  return name;
}

std::string GraphWriter::compute(const Sym& size) {
  constexpr std::string_view kFunctions[] = {"", "_operator.floordiv", "_operator.mod", "torch.sym_min",
                                             "torch.sym_max"};
  const Atom* atom = size.atom();
  if (atom && atom->kind != Atom::Kind::Symbol)
    return arithmetic(kFunctions[static_cast<int>(atom->kind)], atom->left, atom->right, size);
  if (atom) {
    auto found = sources_.find(atom->text);
    require(found != sources_.end(), Code::Unsupported, "nothing tells the size {}", size);
    auto [tensor, dim, scale, offset] = found->second;
    Sym scaled = size * scale;
    Sym whole = scaled + offset;
    std::string name = defineInteger(whole);
    addNode("torch.ops.aten.sym_size.int", {{"self", tagged("as_tensor", tensorCalled(tensor))}, {"dim", integer(dim)}},
            integerArgument(numberCalled(name)));
    if (offset != 0) name = arithmetic("_operator.sub", whole, offset, scaled);
    return scale == 1 ? name : arithmetic("_operator.floordiv", scaled, scale, size);
  }

  // Split a sum before its last term, and a product before its last factor.
  const Term& term = size.terms().back();
  Sym rest = term.coefficient;
  for (size_t i = 0; i + 1 < term.factors.size(); ++i) rest *= asSym(*term.factors[i]);
  Sym factor = asSym(*term.factors.back());
  Sym last = rest * factor;
  if (last == size) return arithmetic("_operator.mul", rest, factor, size);
  return arithmetic("_operator.add", size - last, last, size);
}

std::string GraphWriter::numberIn(const Value* tensor) {
  DType dtype = tensor->type.dtype;
  std::string_view kind = "as_sym_bool";
  if (isInteger(dtype)) kind = "as_sym_int";
  if (isFloat(dtype)) kind = "as_sym_float";
  std::string name = isInteger(dtype) ? defineInteger(program_.sizes.newSymbol({})) : program_.newName("number");
  auto describe = [&](JsonWriter& table, const std::string& expression) {
    table.key(name).raw(tagged("as_expr", tagged("expr_str", jsonOf(expression))));
  };
  if (isFloat(dtype)) describe(floats_, format("Symbol('zuf{}', real=True)", program_.names.size()));
  if (dtype == DType::Bool)
    describe(bools_, format("Equality({}, Integer(1))", program_.sizes.expression(program_.sizes.newSymbol({0, 1}))));
  std::string number = tagged(kind, numberCalled(name));
  addNode("torch.ops.aten.item.default", {{"self", tagged("as_tensor", tensorCalled(nameOf(tensor)))}}, number);
  return number;
}

std::string GraphWriter::argument(const Param& param, const Arg& arg) {
  auto tensor = [&](Operand* operand) { return tensorCalled(nameOf(asValue(operand))); };
  auto optionalTensor = [&](Operand* operand) {
    return operand ? tagged("as_tensor", tensor(operand)) : std::string(kNone);
  };
  if (arg.isNone() || param.name == "memory_format") return std::string(kNone);
  if (arg.is<Operand*>())
    return param.takesTensors() ? optionalTensor(arg.as<Operand*>()) : numberIn(asValue(arg.as<Operand*>()));
  if (arg.is<Operands>() && param.optionalItems)
    return tagged("as_optional_tensors", listOf(arg.as<Operands>(), optionalTensor));
  if (arg.is<Operands>()) return tagged("as_tensors", listOf(arg.as<Operands>(), tensor));
  if (param.kind == Param::Kind::DType)
    return tagged("as_scalar_type", jsonOf(schemaNumberOf(dtypeFromCode(arg.as<Sym>().fixed()))));
  if (arg.is<Sym>()) return integerArgument(integer(arg.as<Sym>()));
  if (arg.is<Shape>() && std::ranges::all_of(arg.as<Shape>(), &Sym::isConstant))
    return tagged("as_ints", listOf(arg.as<Shape>(), [](const Sym& size) { return toString(size); }));
  if (arg.is<Shape>())
    return tagged("as_sym_ints", listOf(arg.as<Shape>(), [&](const Sym& size) { return integer(size); }));
  if (arg.is<bool>()) return tagged("as_bool", jsonOf(arg.as<bool>()));
  if (arg.is<double>()) return tagged("as_float", jsonOf(arg.as<double>()));
  if (arg.is<std::string>()) return tagged("as_string", jsonOf(arg.as<std::string>()));
  return tagged("as_floats", listOf(arg.as<std::vector<double>>(), [](double number) { return jsonOf(number); }));
}

std::string GraphWriter::defineResult(const Value* result) {
  std::string name = defineTensor(result->type, result->name);
  values_[result] = name;
  return tensorCalled(name);
}

std::string GraphWriter::defineResultList(const Node& node) {
  return tagged("as_tensors", listOf(node.results, [&](const Value* result) { return defineResult(result); }));
}

std::string GraphWriter::defineResults(const Node& node) {
  if (node.results.empty()) return std::string(kNone);
  return join(node.results, ",", [&](const Value* result) { return tagged("as_tensor", defineResult(result)); });
}

void GraphWriter::addDelegateCall(const Node& node) {
  Inputs inputs{{"", tagged("as_string", jsonOf(node.args().string("name")))}};
  for (const Value* operand : node.inputs("operands"))
    inputs.emplace_back("", tagged("as_tensor", tensorCalled(nameOf(operand))));
  addNode("torch.ops.higher_order.executorch_call_delegate", inputs, defineResults(node));
}

void GraphWriter::addCall(const Node& node) {
  if (node.is(kDelegate)) return addDelegateCall(node);
  if (node.is(kDefineSize)) {
    std::string tensor = argument(node.op->params[0], node.arguments[0]);
    return addNode("torch.ops.aten.item.default", {{"self", tensor}},
                   integerArgument(numberCalled(defineInteger(node.args().sym("symbol")))));
  }
  Inputs inputs;
  for (const Param& param : node.op->params)
    inputs.emplace_back(param.name, argument(param, node.arguments[inputs.size()]));
  addNode(targetOf(*node.op), inputs, node.op->returnsList ? defineResultList(node) : defineResults(node));
}

std::string GraphWriter::bodyArgument(const Graph& body, BodyKind kind, std::span<const ConstantPtr> constants,
                                      const Shape& symbols) {
  GraphWriter inner(program_);
  inner.returnsBareTensor_ = kind == BodyKind::LoopTest;
  for (const Value* input : body.inputs) inner.addInput(*input, input->name);
  for (const ConstantPtr& constant : constants) inner.addInput(*constant);
  for (const Sym& symbol : symbols) inner.inputs_.raw(integerArgument(numberCalled(inner.defineInteger(symbol))));
  inner.addNodes(body);
  JsonWriter json;
  json.object([&] {
    json.field("name", program_.newName("body"));
    inner.write(json.key("graph"), body.outputs);
  });
  return tagged("as_graph", json.text());
}

void GraphWriter::addControlFlow(const Node& node) {
  std::vector<ConstantPtr> constants;
  Shape symbols;
  auto noteSymbol = [&](const Atom& atom) {
    bool isOuter = sources_.contains(atom.text) || computed_.contains(atom.text);
    if (isOuter && std::ranges::count(symbols, asSym(atom)) == 0) symbols.push_back(asSym(atom));
  };
  for (const auto& body : node.bodies) {
    for (ConstantPtr& constant : constantsOf(*body)) {
      if (std::ranges::count(constants, constant->identity(), &Constant::identity) == 0) constants.push_back(constant);
    }
    body->forEachNode([&](const Node& inner) {
      for (const Arg& arg : inner.arguments) arg.forEachSym([&](const Sym& size) { size.forEachSymbol(noteSymbol); });
    });
  }

  // PyTorch lists sizes among the tensors.
  std::vector<std::string> operands;
  for (const Value* operand : node.inputs("operands")) operands.push_back(nameOf(operand));
  for (const ConstantPtr& constant : constants) operands.push_back(constants_.at(constant->identity()));
  for (const Sym& symbol : symbols) {
    integer(symbol);
    operands.push_back(computed_.at(toString(symbol)));
  }

  bool isMap = node.is(kScan) && node.inputs("carried").empty();
  Inputs inputs;
  for (const auto& body : node.bodies) {
    BodyKind kind = node.is(kWhileLoop) && inputs.empty() ? BodyKind::LoopTest : BodyKind::Other;
    inputs.emplace_back("", bodyArgument(*body, kind, constants, symbols));
  }
  for (size_t i = isMap ? 1 : 0; i + 1 < node.arguments.size(); ++i) {
    // The predicate of `cond` comes before its bodies.
    auto position = node.is(kCond) ? inputs.begin() : inputs.end();
    inputs.emplace(position, "", argument(node.op->params[i], node.arguments[i]));
  }
  inputs.emplace_back("", tagged("as_tensors", listOf(operands, tensorCalled)));
  std::string_view function = isMap ? "map_impl" : split(node.op->name, "::")[1];
  addNode(format("torch.ops.higher_order.{}", function), inputs, defineResults(node));
}

void GraphWriter::addNodes(const Graph& graph) {
  for (const Node* node : graph.nodes) {
    loc_ = node->loc;
    locate(loc_, [&] {
      if (node->bodies.empty()) return addCall(*node);
      addControlFlow(*node);
    });
  }
}

void GraphWriter::write(JsonWriter& json, const Values& outputs) const {
  json.object([&] {
    json.key("inputs").raw('[' + inputs_.text() + ']');
    json.key("outputs").array(
        outputs, [&](const Value* output) { json.raw(tagged("as_tensor", tensorCalled(nameOf(output)))); });
    json.key("nodes").raw('[' + nodes_.text() + ']');
    json.key("tensor_values").raw('{' + tensors_.text() + '}');
    json.key("sym_int_values").raw('{' + integers_.text() + '}');
    json.key("sym_float_values").raw('{' + floats_.text() + '}');
    json.key("sym_bool_values").raw('{' + bools_.text() + '}');
    json.field("is_single_tensor_return", returnsBareTensor_);
    json.key("custom_obj_values").raw("{}");
  });
}

}  // namespace ptec
