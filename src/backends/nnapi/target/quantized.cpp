// Layers on int8 weights, and activations held as bytes.
#include "backends/nnapi/target/weighted.h"

namespace ptec::nnapi {
namespace {

/// Keeps a tensor of bytes within the bounds of `grid`.
Id clamped(Id id, const QuantizationGrid& grid, ModelWriter& m) {
  if (grid.min > QuantizationGrid::kMin && !(grid.min == grid.zeroPoint && m.tryFuse(id, Activation::Relu)))
    id = m.addInKind("MAXIMUM"_op, {id, m.step(grid.min, grid)});
  return grid.max < QuantizationGrid::kMax ? m.addInKind("MINIMUM"_op, {id, m.step(grid.max, grid)}) : id;
}

Id onGrid(const Node& node, size_t position, std::string_view gridName, const Order& order, Lowering& l) {
  const Value* value = node.input(position);
  QuantizationGrid grid = QuantizationGrid::from(node.args().arg(gridName));
  Id held = l.getAsHeld(value, order);
  if (l.model.gridOf(held) == grid.whole() && needsNoClamp(value, grid)) return held;
  Id floats = l.get(value, order);
  return clamped(l.model.add("QUANTIZE"_op, {floats}, l.model.dimsOf(floats), grid), grid, l.model);
}

Need gridNeeds(const Node& node) {
  if (node.args().has("other") && node.input(0)->type.rank() != node.input(1)->type.rank())
    return "the operands' ranks differ";
  return {refusesWideGrids(node), kAndroid10};
}

void round(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  l.set(node.result(), onGrid(node, 0, "grid", order, l), order);
}

void add(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  QuantizationGrid grid = QuantizationGrid::from(node.args().arg("output_grid"));
  Id sum = l.model.add(
      "ADD"_op,
      {onGrid(node, 0, "input_grid", order, l), onGrid(node, 1, "other_grid", order, l), l.model.activation()},
      inOrder(node.result()->type.shape, order), grid);
  l.set(node.result(), clamped(sum, grid, l.model), order);
}

Need layerNeeds(const Node& node) {
  const Value* weight = node.input("weight");
  const Value* bias = node.input("bias");
  const Value* scales = node.input("scales");
  if (!weight->constant || (bias && !bias->constant) || (scales && !scales->constant))
    return "the weights are computed at run time";
  bool isStatic = node.args().has("input_grid");
  if (!scales || weight->type.dtype != DType::I8 || scales->type.size(1) != 1 || node.args().flag("dynamic") ||
      isStatic != node.args().has("output_grid"))
    return "NNAPI's narrow layers are static int8";
  Refusal refusal = node.is(kQuantizedConvolution) ? convolutionNeeds(node).refusal : "";
  return {refusal.empty() && isStatic ? refusesIntegerScales(node) : refusal, kAndroid10};
}

/// Folding keeps narrow weights narrow, so this does not go through it.
template <class T>
ConstantPtr mapSteps(Val steps, DType dtype, T (*map)(int8_t)) {
  return Constant::stored(dtype, fixedDims(steps.shape()), [source = steps.value()->constant, map]() -> Blob {
    Blob bytes = source->load().data;
    Buffer result(uint64_t{bytes.size()} * sizeof(T));
    std::ranges::transform(bytes.bytes(), reinterpret_cast<T*>(result.data()), map);
    return result;
  });
}

bool hasOneScale(const Node& node) {
  std::vector<float> scales = floatsOf(node.input("scales"));
  return std::ranges::count(scales, scales[0]) == std::ssize(scales);
}

/// `steps` has the outputs along its first dim, and NNAPI wants it in `filterOrder`.
LayerTensors tensorsOf(const Node& node, const Order& order, Val steps, const Order& filterOrder, Lowering& l) {
  ModelWriter& m = l.model;
  Val scales = l.constantOf(node.input("scales")).flatten();
  Val bias = biasOrZeros(node, l);
  std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "input_grid");
  if (!grid) {
    // NNAPI has no layer with narrow weights and float activations.
    Val wide = l.folder().constant(mapSteps<float>(steps, DType::F32, [](int8_t q) -> float { return q; }));
    Shape column(steps.rank(), 1);
    column[0] = steps.size(0);
    return {l.get(node.input(), order), l.addConstant((wide * scales.view(column)).permute(filterOrder)),
            l.addConstant(bias)};
  }
  LayerTensors tensors{.input = onGrid(node, 0, "input_grid", order, l),
                       .grid = QuantizationGrid::of(node.args(), "output_grid")};
  Val filter = steps.permute(filterOrder);
  float scale = hasOneScale(node) ? floatsOf(node.input("scales"))[0] : 0;
  tensors.filter =
      scale == 0 ? m.addPerChannelWeight(filter.value()->constant, scales.value()->constant, placeOf(0, filterOrder))
                 : m.addWeight(mapSteps<uint8_t>(filter, DType::U8,
                                                 [](int8_t q) -> uint8_t { return q - QuantizationGrid::kMin; }),
                               OperandCode::ByteTensor, scale, -QuantizationGrid::kMin);
  tensors.bias = m.addWeight((bias / (scales * grid->scale)).op("round").to(DType::I32).value()->constant,
                             OperandCode::IntTensor, scale * grid->scale);
  return tensors;
}

void quantizedConvolution(const Node& node, Lowering& l) {
  LayerTensors tensors = tensorsOf(node, nhwc(), l.constantOf(node.input("weight")), filterOrder(node), l);
  l.set(node.result(), clamped(addConvolution(node, tensors, l), tensors.grid.value_or(QuantizationGrid()), l.model),
        nhwc());
}

/// Only convolutions take a scale for each channel.
Id addAsConvolution(const Node& node, const LayerTensors& tensors, ModelWriter& m) {
  Id pixels = m.reshape(tensors.input, {1, rowCount(node), 1, node.input()->type.size(-1)});
  Id zero = m.integer(0);
  Id one = m.integer(1);
  return m.add("CONV_2D"_op, {pixels, tensors.filter, tensors.bias, zero, zero, zero, zero, one, one, m.activation()},
               {1, rowCount(node), 1, node.result()->type.size(-1)}, tensors.grid);
}

void quantizedLinear(const Node& node, Lowering& l) {
  Order order = l.orderForLinear(node.input());
  bool isPerChannel = node.args().has("input_grid") && !hasOneScale(node);
  Val steps = l.constantOf(node.input("weight"));
  if (isPerChannel) steps = steps.view({steps.size(0), 1, 1, steps.size(1)});
  LayerTensors tensors = tensorsOf(node, order, steps, plainOrder(steps.rank()), l);
  Id result = isPerChannel ? addAsConvolution(node, tensors, l.model) : addFullyConnected(node, tensors, l);
  l.setReshaped(node.result(), clamped(result, tensors.grid.value_or(QuantizationGrid()), l.model), order);
}

constexpr Row kQuantizedRows[] = {
    {kRoundToGrid, gridNeeds, round},
    {kQuantizedAdd, gridNeeds, add},
    {kQuantizedLinear, layerNeeds, quantizedLinear},
    {kQuantizedConvolution, layerNeeds, quantizedConvolution},
};

}  // namespace

std::span<const Row> quantizedRows() { return kQuantizedRows; }

}  // namespace ptec::nnapi
