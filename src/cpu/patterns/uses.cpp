#include "cpu/patterns/uses.h"

namespace ptec::cpu {

Uses::Uses(const Subgraph& graph) : graph(graph), writers_(graph.tensors.size()), readers_(graph.tensors.size()) {
  for (const Operation& op : graph.operations) {
    for (TensorId id : op.inputs) ++readers_[id];
    for (TensorId id : op.outputs) writers_[id] = &op;
  }
  for (TensorId id : graph.outputs) ++readers_[id];
}

bool Uses::isFloat(const Operation& op) const {
  auto holdsFloats = [&](TensorId id) { return graph.tensors[id].dtype == DataType::F32; };
  return std::ranges::all_of(op.inputs, holdsFloats) && std::ranges::all_of(op.outputs, holdsFloats);
}

const Operation* Uses::floatWriter(TensorId id, OpKind kind) const {
  const Operation* op = writer(id);
  return op && op->kind == kind && isFloat(*op) ? op : nullptr;
}

const Operation* Uses::fusible(TensorId id, OpKind kind) const {
  const Operation* op = floatWriter(id, kind);
  return op && !op->isBounded() && readers(id) == 1 ? op : nullptr;
}

const Operation* Uses::rowQuantizer(TensorId id) const {
  const Operation* op = writer(id);
  return op && op->kind == OpKind::Convert && graph.tensors[id].dtype == DataType::QDInt8 ? op : nullptr;
}

std::optional<float> Uses::number(TensorId id) const {
  const TensorInfo& constant = graph.tensors[id];
  if (!constant.contents || constant.dtype != DataType::F32 || constant.sizes.product() != 1) return std::nullopt;
  return readScalar<float>(constant.contents->read().bytes(), 0);
}

}  // namespace ptec::cpu
