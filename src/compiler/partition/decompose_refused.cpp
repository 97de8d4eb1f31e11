#include "compiler/partition/decompose_refused.h"

#include <utility>

#include "compiler/ir/stock_form.h"
#include "compiler/ir/structure.h"
#include "ptec/compiler/ir/builder.h"

namespace ptec {
namespace {

bool isRefusedByAll(const Node& node, Targets targets) {
  return std::ranges::none_of(targets, [&](const Target* target) { return target->refuses(node).empty(); });
}

/// On the CPU the node's own kernel is quicker than its parts, but an accelerator saves a round trip by taking them
/// all.
bool acceleratorsTakeStockForm(const Node& node, const Graph& graph, Targets targets) {
  std::vector<const Target*> accelerators;
  std::ranges::remove_copy_if(targets, std::back_inserter(accelerators), &Target::isStock);
  if (accelerators.empty() || node.pinned) return false;
  StockForm form(node, graph);
  return std::ranges::all_of(form.graph->nodes, [&](const Node* part) {
    return part->bodies.empty() && (part->pinned || !isRefusedByAll(*part, accelerators));
  });
}

bool offersParts(const Node& node, const Graph& graph, Targets targets) {
  if (node.op->has(HasStockForm))
    return isRefusedByAll(node, targets) && acceleratorsTakeStockForm(node, graph, targets);
  return node.op->has(OffersParts) && isRefusedByAll(node, targets);
}

/// Appends the parts of `node` to `graph`, and gives their results.
Values appendParts(const Node& node, Graph& graph) {
  Builder builder(graph);
  builder.loc = node.loc;
  Call call(builder, *node.op, node.arguments);
  Values results;
  for (Val result : node.op->decompose(call)) results.push_back(result.value());
  return results;
}

/// Returns whether any node was decomposed. Bodies are left alone.
bool decomposeRefusedOnce(Graph& graph, Targets targets) {
  std::unordered_map<const Value*, Value*> replacements;
  auto replacementOf = [&](Value* value) {
    auto found = replacements.find(value);
    return found == replacements.end() ? value : found->second;
  };
  for (Node* node : std::exchange(graph.nodes, {})) {
    node->replaceInputs(replacementOf);
    if (!locate(node->loc, [&] { return offersParts(*node, graph, targets); })) {
      graph.nodes.push_back(node);
      continue;
    }
    Values results = locate(node->loc, [&] { return appendParts(*node, graph); });
    for (size_t i = 0; i < results.size(); ++i) {
      replacements[node->result(i)] = results[i];
      if (results[i]->name.empty()) results[i]->name = node->result(i)->name;
    }
  }
  for (Value*& output : graph.outputs) output = replacementOf(output);
  return !replacements.empty();
}

}  // namespace

void decomposeRefused(Graph& graph, Targets targets) {
  // A part may offer parts of its own.
  while (decomposeRefusedOnce(graph, targets)) graph.removeDeadNodes();
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) decomposeRefused(*body, targets);
  }
}

}  // namespace ptec
