#include "cpu/patterns/uses.h"

namespace ptec::xnn::run {

Uses::Uses(const Graph& graph) : graph(graph), writers_(graph.values.size()), readers_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    for (int value : node.inputs) ++readers_[value];
    for (int value : node.outputs) writers_[value] = &node;
  }
  for (int value : graph.outputs) ++readers_[value];
}

bool Uses::isFloat(const Node& node) const {
  auto holdsFloats = [&](int value) { return graph.values[value].dtype == DataType::F32; };
  return std::ranges::all_of(node.inputs, holdsFloats) && std::ranges::all_of(node.outputs, holdsFloats);
}

const Node* Uses::floatWriter(int value, Operation kind) const {
  const Node* node = writer(value);
  return node && node->kind == kind && isFloat(*node) ? node : nullptr;
}

const Node* Uses::fusible(int value, Operation kind) const {
  const Node* node = floatWriter(value, kind);
  return node && !node->isBounded() && readers(value) == 1 ? node : nullptr;
}

std::optional<float> Uses::number(int value) const {
  const Value& constant = graph.values[value];
  if (!constant.contents || constant.dtype != DataType::F32 || constant.sizes.product() != 1) return std::nullopt;
  return readScalar<float>(constant.contents->read().bytes(), 0);
}

}  // namespace ptec::xnn::run
