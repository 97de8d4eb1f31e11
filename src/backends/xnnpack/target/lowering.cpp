#include "backends/xnnpack/target/lowering.h"

namespace ptec::xnn {

bool isReshapeTarget(const Shape& shape) {
  return std::ranges::count_if(shape, [](const Sym& size) { return !size.isConstant(); }) <= 1;
}

Lowering::Lowering(const Graph& partition) : LayoutAssignment(partition.ops()) {
  for (const Value* input : partition.inputs)
    set(input, blob.addInput(input->type.shape), plainOrder(input->type.rank()));
}

LayoutAssignment::Id Lowering::dequantize(Id tensor) {
  return blob.gridOf(tensor) ? blob.addUnary(Operation::Convert, tensor, blob.dimsOf(tensor)) : tensor;
}

Id Lowering::getOnGrid(const Value* value, const Order& order, const QuantizationGrid& grid) {
  Id held = getAsHeld(value, order);
  bool isInRange = needsNoClamp(value, grid);
  if (blob.gridOf(held) == grid.whole() && isInRange) return held;
  Id floats = get(value, order);
  if (!isInRange) floats = blob.addClamp(floats, grid.valueOf(grid.min), grid.valueOf(grid.max));
  return blob.setGrid(blob.addUnary(Operation::Convert, floats, blob.dimsOf(held)), grid.whole());
}

Id Lowering::getOnOwnGrid(const Value* value, const Order& order, int rowDims) {
  Id floats = get(value, order);
  // A convolution and a linear layer round over different dims, so only the latter share.
  auto found = ownGrids_.find(floats);
  if (rowDims == 1 && found != ownGrids_.end()) return found->second;
  Id rounded = blob.setOwnGrid(blob.addUnary(Operation::Convert, floats, blob.dimsOf(floats)), rowDims);
  if (rowDims == 1) ownGrids_[floats] = rounded;
  return rounded;
}

}  // namespace ptec::xnn
