#include "backends/xnnpack/target/lowering.h"

#include <numeric>

namespace ptec::xnn {

Order plainOrder(int rank) {
  Order order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape inOrder(const Shape& shape, const Order& order) {
  Shape dims;
  for (int64_t dim : order) dims.push_back(shape[dim]);
  return dims;
}

bool isReshapeTarget(const Shape& shape) { return std::ranges::count(shape, false, &Sym::isConstant) <= 1; }

Lowering::Lowering(const ptec::Graph& partition) : scratch_(partition.ops()), folder_(scratch_) {
  for (const IrValue* input : partition.inputs)
    set(input, blob.addInput(input->type.shape), plainOrder(input->type.rank()));
}

Order Lowering::orderOf(const IrValue* value) const {
  return value->constant ? plainOrder(value->type.rank()) : held_.at(value)[0].order;
}

Id Lowering::get(const IrValue* value, const Order& order) {
  Id held = getAsHeld(value, order);
  if (!blob.gridOf(held)) return held;
  auto [found, isNew] = floats_.try_emplace(held);
  if (isNew) found->second = blob.addUnary(Operation::Convert, held, Shape(blob.dimsOf(held)));
  return found->second;
}

Id Lowering::getOnGrid(const IrValue* value, const Order& order, const Grid& grid) {
  Id held = getAsHeld(value, order);
  std::optional<Grid> known = gridOf(value);
  bool isInRange = grid == grid.whole() || (known && known->min >= grid.min && known->max <= grid.max);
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

Id Lowering::getAsHeld(const IrValue* value, const Order& order) {
  if (value->constant) return addConstant(constantOf(value).permute(order));
  std::vector<Held>& forms = held_.at(value);
  if (auto found = std::ranges::find(forms, order, &Held::order); found != forms.end()) return found->id;

  const Held& source = forms[0];
  Dims permutation, moved;
  for (int64_t dim : order) {
    permutation.push_back(std::ranges::find(source.order, dim) - source.order.begin());
    if (value->type.shape[dim] != 1) moved.push_back(permutation.back());
  }
  bool keepsBytes = std::ranges::is_sorted(moved) && isReshapeTarget(value->type.shape);
  Id id = keepsBytes ? blob.addReshape(source.id, inOrder(value->type.shape, order))
                     : blob.addTranspose(source.id, permutation);
  return forms.emplace_back(id, order).id;
}

Id Lowering::addConstant(Val constant) {
  if (!constant) return kNoId;
  const ConstantPtr& data = constant.value()->constant;
  require(data != nullptr, Code::Internal, "a weight for XNNPACK did not fold");
  auto [found, isNew] = constants_.try_emplace(data->identity());
  if (isNew) found->second = blob.addConstant(data);
  return found->second;
}

}  // namespace ptec::xnn
