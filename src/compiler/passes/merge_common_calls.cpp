#include "ptec/compiler/passes/passes.h"

namespace ptec {
namespace {

void mergeIn(Graph& graph) {
  // A value's key says how it is computed, so equal keys are equal values.
  std::unordered_map<std::string, Value*> constants;
  std::unordered_map<std::string, const Node*> calls;
  std::unordered_map<const Value*, Value*> merged;
  auto canonical = [&](Value* value) {
    if (value->constant) {
      std::string key = format("{} {}", value->constant->identity(), value->type.weak);
      return constants.emplace(key, value).first->second;
    }
    auto found = merged.find(value);
    return found == merged.end() ? value : found->second;
  };
  auto spell = [](const Arg& arg) {
    return toString(arg, [](const Operand& value) { return format("%{}", static_cast<const void*>(&value)); });
  };

  for (Node* node : graph.nodes) {
    node->replaceInputs(canonical);
    if (node->hasEffects() || node->op->has(Random) || !node->bodies.empty() || node->results.empty()) continue;
    std::string key = format("{}({}) {}", node->op->name, join(node->arguments, ",", spell), node->result()->type.weak);
    auto [first, isNew] = calls.emplace(std::move(key), node);
    if (isNew) continue;
    for (size_t i = 0; i < node->results.size(); ++i) merged[node->results[i]] = first->second->results.at(i);
  }
  for (Value*& output : graph.outputs) output = canonical(output);
}

}  // namespace

void mergeCommonCalls(Method& method) {
  method.graph->forEachGraph([](Graph& graph) { mergeIn(graph); });
  method.graph->removeDeadNodes();
}

}  // namespace ptec
