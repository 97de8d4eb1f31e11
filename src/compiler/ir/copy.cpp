#include "ptec/compiler/ir/copy.h"

namespace ptec {
namespace {

Type resized(Type type, SizeMap sizeOf) {
  for (Sym& size : type.shape) size = sizeOf(size);
  return type;
}

}  // namespace

Values copyNodes(const Graph& source, Graph& into, const Values& inputs, SizeMap sizeOf) {
  std::unordered_map<const Value*, Value*> copies;
  for (size_t i = 0; i < inputs.size(); ++i) copies[source.inputs[i]] = inputs[i];
  auto copyOf = [&](const Value* value) {
    Value*& copy = copies[value];
    if (!copy && value->constant) {
      copy = into.addConstant(value->constant, value->name);
      copy->type = value->type;
    }
    require(copy != nullptr, Code::Internal, "a value is used before it is computed, or outside its graph");
    return copy;
  };

  for (const Node* node : source.nodes) {
    std::vector<Arg> args = node->arguments;
    for (Arg& arg : args) {
      arg.forEachOperand([&](Operand*& operand) { operand = copyOf(asValue(operand)); });
      arg.forEachSym([&](Sym& integer) { integer = sizeOf(integer); });
    }
    Types types;
    for (const Value* result : node->results) types.push_back(resized(result->type, sizeOf));
    Node& copy = into.addNode(*node->op, std::move(args), types, node->loc);
    copy.inPlace = node->inPlace;
    copy.pinned = node->pinned;
    for (const auto& body : node->bodies) copy.bodies.push_back(copyGraph(*body, into, sizeOf));
    for (size_t i = 0; i < types.size(); ++i) {
      copy.result(i)->name = node->result(i)->name;
      copies[node->result(i)] = copy.result(i);
    }
  }
  Values outputs;
  for (const Value* output : source.outputs) outputs.push_back(copyOf(output));
  return outputs;
}

std::unique_ptr<Graph> copyGraph(const Graph& source, const Graph& relative, SizeMap sizeOf) {
  std::unique_ptr<Graph> copy = relative.sibling();
  for (const Value* input : source.inputs) copy->addInput(resized(input->type, sizeOf), input->name);
  copy->outputs = copyNodes(source, *copy, copy->inputs, sizeOf);
  return copy;
}

Method copyMethod(const Method& source) {
  std::unique_ptr<Graph> graph = copyGraph(*source.graph, *source.graph, [](const Sym& size) { return size; });
  return {source.name,         std::move(graph),     source.inputs,           source.outputs,
          source.inputNesting, source.outputNesting, source.defaultZeroMinima};
}

}  // namespace ptec
