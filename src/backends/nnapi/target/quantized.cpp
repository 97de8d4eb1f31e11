// Layers on int8 weights, and activations held as bytes.
#include "backends/nnapi/target/weighted.h"

namespace ptec::nnapi {
namespace {

/// Keeps a tensor of bytes within the bounds of `grid`.
Id clamped(Id id, const QuantizationGrid& grid, ModelWriter& model) {
  if (grid.min > QuantizationGrid::kMin) {
    bool isFused = grid.min == grid.zeroPoint && model.tryFuse(id, Activation::Relu);
    if (!isFused) id = model.addInKind("MAXIMUM"_op, {id, model.step(grid.min, grid)});
  }
  if (grid.max < QuantizationGrid::kMax) id = model.addInKind("MINIMUM"_op, {id, model.step(grid.max, grid)});
  return id;
}

Id onGrid(const Node& node, size_t position, std::string_view gridName, const Order& order, Lowering& lowering) {
  const Value* value = node.input(position);
  QuantizationGrid grid = QuantizationGrid::from(node.args().arg(gridName));
  Id held = lowering.getAsHeld(value, order);
  if (lowering.model.gridOf(held) == grid.whole() && needsNoClamp(value, grid)) return held;
  Id floats = lowering.get(value, order);
  return clamped(lowering.model.add("QUANTIZE"_op, {floats}, lowering.model.dimsOf(floats), grid), grid,
                 lowering.model);
}

Need gridNeeds(const Node& node) {
  if (node.args().has("other") && node.input(0)->type.rank() != node.input(1)->type.rank())
    return "the operands' ranks differ";
  return {refusesWideGrids(node), kAndroid10};
}

void round(const Node& node, Lowering& lowering) {
  Order order = lowering.orderOf(node.input());
  lowering.set(node.result(), onGrid(node, 0, "grid", order, lowering), order);
}

void add(const Node& node, Lowering& lowering) {
  Order order = lowering.orderOf(node.input());
  QuantizationGrid grid = QuantizationGrid::from(node.args().arg("output_grid"));
  Id left = onGrid(node, 0, "input_grid", order, lowering);
  Id right = onGrid(node, 1, "other_grid", order, lowering);
  Id sum = lowering.model.add("ADD"_op, {left, right, lowering.model.activation()},
                              inOrder(node.result()->type.shape, order), grid);
  lowering.set(node.result(), clamped(sum, grid, lowering.model), order);
}

Need layerNeeds(const Node& node) {
  const Value* weight = node.input("weight");
  const Value* bias = node.input("bias");
  const Value* scales = node.input("scales");
  if (!weight->constant || (bias && !bias->constant) || (scales && !scales->constant))
    return "the weights are computed at run time";
  bool isStatic = node.args().has("input_grid");
  if (!scales || weight->type.dtype != DType::I8 || scales->type.size(1) != 1 || node.args().flag("dynamic") ||
      isStatic != node.args().has("output_grid")) {
    return "NNAPI's narrow layers are static int8";
  }
  Refusal refusal = node.is(kQuantizedConvolution) ? convolutionNeeds(node).refusal : "";
  if (refusal.empty() && isStatic) refusal = refusesIntegerScales(node);
  return {refusal, kAndroid10};
}

/// A constant with `map` applied to each int8 element. Folding would not do this, because it keeps narrow weights
/// narrow.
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
LayerTensors tensorsOf(const Node& node, const Order& order, Val steps, const Order& filterOrder, Lowering& lowering) {
  ModelWriter& model = lowering.model;
  Val scales = lowering.constantOf(node.input("scales")).flatten();
  Val bias = biasOrZeros(node, lowering);
  std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "input_grid");
  if (!grid) {
    // NNAPI has no layer with narrow weights and float activations.
    Val wide = lowering.folder().constant(mapSteps<float>(steps, DType::F32, [](int8_t q) -> float { return q; }));
    Shape column(steps.rank(), 1);
    column[0] = steps.size(0);
    return {lowering.get(node.input(), order), lowering.addConstant((wide * scales.view(column)).permute(filterOrder)),
            lowering.addConstant(bias)};
  }
  LayerTensors tensors{.input = onGrid(node, 0, "input_grid", order, lowering),
                       .grid = QuantizationGrid::of(node.args(), "output_grid")};
  Val filter = steps.permute(filterOrder);
  float scale = hasOneScale(node) ? floatsOf(node.input("scales"))[0] : 0;
  if (scale == 0) {
    tensors.filter =
        model.addPerChannelWeight(filter.value()->constant, scales.value()->constant, placeOf(0, filterOrder));
  } else {
    auto toByte = [](int8_t q) -> uint8_t { return q - QuantizationGrid::kMin; };
    ConstantPtr bytes = mapSteps<uint8_t>(filter, DType::U8, toByte);
    tensors.filter = model.addWeight(bytes, OperandCode::ByteTensor, scale, -QuantizationGrid::kMin);
  }
  Val integerBias = (bias / (scales * grid->scale)).op("round").to(DType::I32);
  tensors.bias = model.addWeight(integerBias.value()->constant, OperandCode::IntTensor, scale * grid->scale);
  return tensors;
}

void quantizedConvolution(const Node& node, Lowering& lowering) {
  LayerTensors tensors =
      tensorsOf(node, nhwc(), lowering.constantOf(node.input("weight")), filterOrder(node), lowering);
  Id result = addConvolution(node, tensors, lowering);
  lowering.set(node.result(), clamped(result, tensors.grid.value_or(QuantizationGrid()), lowering.model), nhwc());
}

/// Writes a linear layer as a convolution, because only convolutions take a scale for each channel.
Id addAsConvolution(const Node& node, const LayerTensors& tensors, ModelWriter& model) {
  Id pixels = model.reshape(tensors.input, {1, rowCount(node), 1, node.input()->type.size(-1)});
  Id zero = model.integer(0);
  Id one = model.integer(1);
  return model.add("CONV_2D"_op,
                   {pixels, tensors.filter, tensors.bias, zero, zero, zero, zero, one, one, model.activation()},
                   {1, rowCount(node), 1, node.result()->type.size(-1)}, tensors.grid);
}

void quantizedLinear(const Node& node, Lowering& lowering) {
  Order order = lowering.orderForLinear(node.input());
  bool isPerChannel = node.args().has("input_grid") && !hasOneScale(node);
  Val steps = lowering.constantOf(node.input("weight"));
  if (isPerChannel) steps = steps.view({steps.size(0), 1, 1, steps.size(1)});
  LayerTensors tensors = tensorsOf(node, order, steps, plainOrder(steps.rank()), lowering);
  Id result =
      isPerChannel ? addAsConvolution(node, tensors, lowering.model) : addFullyConnected(node, tensors, lowering);
  lowering.setReshaped(node.result(), clamped(result, tensors.grid.value_or(QuantizationGrid()), lowering.model),
                       order);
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
