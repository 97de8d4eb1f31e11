#include "compiler/ir/storages.h"

#include <algorithm>
#include <cctype>

namespace ptec {
namespace {

/// With one operand and nothing to sum, `einsum` only permutes and takes diagonals.
bool onlyRearranges(const Node& einsum) {
  const Operands& tensors = einsum.args().operands("tensors");
  if (tensors.size() != 1) return false;
  std::string_view equation = einsum.args().string("equation");
  std::string_view term = equation.substr(0, equation.find("->"));
  int rank = tensors[0]->type.rank();
  for (size_t i = 0; i < term.size(); ++i) {
    if (std::isalpha(static_cast<unsigned char>(term[i])) && term.find(term[i]) < i) --rank;
  }
  return einsum.result()->type.rank() == rank;
}

/// An operator whose schema says that it may give a view, and whose arguments say whether it does.
struct ConditionalView {
  std::string_view op;
  bool (*isView)(const Node&);
};

constexpr ConditionalView kConditionalViews[] = {
    {"aten::einsum", onlyRearranges},
    {"aten::cartesian_prod", [](const Node& node) { return node.args().operands("tensors").size() == 1; }},
    {"aten::sum_to_size", [](const Node& node) { return node.input() && node.input()->type == node.result()->type; }},
};

}  // namespace

const Value* baseOf(const Value* value) {
  const Node* node = value->producer;
  if (!node) return nullptr;
  if (node->inPlace) return node->input();
  auto aliased = std::ranges::find(node->op->params, true, &Param::aliased);
  if (aliased == node->op->params.end()) return nullptr;
  const auto* condition = std::ranges::find(kConditionalViews, node->op->name, &ConditionalView::op);
  if (condition != std::end(kConditionalViews) && !condition->isView(*node)) return nullptr;

  size_t parameter = aliased - node->op->params.begin();
  if (!node->arguments[parameter].is<Operands>()) return node->input(parameter);
  size_t position = std::ranges::find(node->results, value) - node->results.begin();
  const auto& bases = node->arguments[parameter].as<Operands>();
  return position < bases.size() ? asValue(bases[position]) : nullptr;
}

Storages::Storages(const Graph& graph) {
  graph.forEachNode([&](const Node& node) {
    for (const Value* result : node.results) {
      if (const Value* base = baseOf(result)) roots_[result] = rootOf(base);
    }
    if (node.inPlace) written_.insert(rootOf(node.input()));
  });
}

Storages::Storages(const Method& method) : Storages(*method.graph) {
  for (const Output& output : method.outputs) {
    if (output.writes) written_.insert(method.graph->inputs[*output.writes]);
  }
}

const Value* Storages::rootOf(const Value* value) const {
  auto found = roots_.find(value);
  return found == roots_.end() ? value : found->second;
}

}  // namespace ptec
