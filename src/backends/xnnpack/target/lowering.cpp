#include "backends/xnnpack/target/lowering.h"

namespace ptec::xnn {

bool isReshapeTarget(const Shape& shape) { return std::ranges::count(shape, false, &Sym::isConstant) <= 1; }

Lowering::Lowering(const ptec::Graph& partition) : LayoutAssignment(partition.ops()) {
  for (const IrValue* input : partition.inputs)
    set(input, blob.addInput(input->type.shape), plainOrder(input->type.rank()));
}

LayoutAssignment::Id Lowering::dequantize(Id tensor) {
  return blob.gridOf(tensor) ? blob.addUnary(Operation::Convert, tensor, Shape(blob.dimsOf(tensor))) : tensor;
}

Id Lowering::addWeight(const ConstantPtr& constant, std::string_view packing) {
  require(constant != nullptr, Code::Internal, "a weight for a delegate did not fold");
  auto [found, isNew] = weights_.try_emplace(format("{} {}", constant->identity(), packing));
  if (isNew) found->second = blob.addWeight(constant);
  return found->second;
}

Id Lowering::getOnGrid(const IrValue* value, const Order& order, const QuantizationGrid& grid) {
  Id held = getAsHeld(value, order);
  bool isInRange = needsNoClamp(value, grid);
  if (blob.gridOf(held) == grid.whole() && isInRange) return held;
  Shape dims = blob.dimsOf(held);
  Id floats = get(value, order);
  if (!isInRange)
    blob.tryClamp(floats = blob.addUnary(Operation::Clamp, floats, dims), grid.valueOf(grid.min),
                  grid.valueOf(grid.max));
  return blob.setGrid(blob.addUnary(Operation::Convert, floats, dims), grid.whole());
}

Id Lowering::getOnOwnGrid(const IrValue* value, const Order& order, int rowDims) {
  Id floats = get(value, order);
  // A convolution and a linear layer round over different dims, so only the latter share.
  auto found = ownGrids_.find(floats);
  if (rowDims == 1 && found != ownGrids_.end()) return found->second;
  Id rounded = blob.setOwnGrid(blob.addUnary(Operation::Convert, floats, Shape(blob.dimsOf(floats))), rowDims);
  if (rowDims == 1) ownGrids_[floats] = rounded;
  return rounded;
}

}  // namespace ptec::xnn
