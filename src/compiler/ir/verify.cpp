#include "compiler/ir/verify.h"

#include <unordered_set>

#include "compiler/ir/structure.h"
#include "ptec/compiler/ir/builder.h"
#include "ptec/ops/infer.h"

namespace ptec {
namespace {

void verifyOrder(const Graph& graph) {
  std::unordered_set<const Value*> defined(graph.inputs.begin(), graph.inputs.end());
  auto checkDefined = [&](const Value* value) {
    check(value && (value->constant || defined.contains(value)),
          "a value is used before it is computed, or outside its graph");
  };
  for (const Node* node : graph.nodes) {
    locate(node->loc, [&] {
      check(node->arguments.size() == node->op->params.size(), "{} has the wrong number of arguments", node->op->name);
      check(!node->inPlace || (!node->arguments.empty() && node->input() && node->results.size() == 1),
            "{} cannot work in place", node->op->name);
      node->forEachInput(checkDefined);
      for (const Value* result : node->results)
        check(result->producer == node && defined.insert(result).second, "a value is computed twice");
    });
  }
  for (const Value* output : graph.outputs) checkDefined(output);
}

void verifySignature(const Method& method) {
  const Graph& graph = *method.graph;
  check(method.inputs.size() == graph.inputs.size() && method.outputs.size() == graph.outputs.size(),
        "the signature of `{}` does not fit its graph", method.name);
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    const Input& input = method.inputs[i];
    const Type& type = graph.inputs[i]->type;
    check(input.role == Role::User || (input.data && input.data->type() == type),
          "the data of `{}` is not the {} that the graph reads", input.name, type);
  }
  for (size_t i = 0; i < method.outputs.size(); ++i) {
    std::optional<size_t> target = method.outputs[i].writes;
    check(!target || (*target < graph.inputs.size() && mayEqual(graph.inputs[*target]->type, graph.outputs[i]->type)),
          "an output of type {} does not fit the input that it is written to", graph.outputs[i]->type);
  }
}

void verifyTypes(const Node& node, const OpTable& ops) {
  Types inferred =
      node.bodies.empty() ? inferTypes(ops, *node.op, node.arguments) : inferFromBodies(node.args(), node.bodies);
  Types actual = typesOf(node.results);
  check(std::ranges::equal(inferred, actual, [](const Type& a, const Type& b) { return mayEqual(a, b); }),
        "{} gives ({}), but the graph says ({})", node.op->name, join(inferred), join(actual));
}

}  // namespace

void verifyStructure(const Method& method) {
  method.graph->forEachGraph([](const Graph& graph) { verifyOrder(graph); });
  verifySignature(method);
}

void verify(const Method& method) {
  verifyStructure(method);
  method.graph->forEachNode(
      [&](const Node& node) { locate(node.loc, [&] { verifyTypes(node, method.graph->ops()); }); });
}

}  // namespace ptec
