// Layers on narrow weights, and activations held as int8.
#include "compiler/ir/quantized.h"

#include <cmath>

#include "backends/xnnpack/target/convolution.h"
#include "compiler/ir/narrow_constants.h"

namespace ptec::xnn {
namespace {

/// Marks the result of the node just added as int8, and has the node keep to the grid's steps.
Id onGrid(Id result, const QuantizationGrid& grid, Lowering& l) {
  l.blob.setGrid(result, grid.whole());
  if (grid != grid.whole()) l.blob.tryClamp(result, grid.valueOf(grid.min), grid.valueOf(grid.max));
  return result;
}

void round(const Node& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  l.set(node.result(), l.getOnGrid(node.input(), order, QuantizationGrid::from(node.args().arg("grid"))), order);
}

Refusal refusesAdd(const Node& node) {
  Args a = node.args();
  for (std::string_view name : {"input_grid", "other_grid"}) {
    float ratio = QuantizationGrid::from(a.arg(name)).scale / QuantizationGrid::from(a.arg("output_grid")).scale;
    if (ratio < 0x1p-10F || ratio >= 0x1p8F) return "the scales are too far apart for XNNPACK";
  }
  return a.self().rank() == a.type("other").rank() ? refusesWideGrids(node) : "the operands' ranks differ";
}

void add(const Node& node, Lowering& l) {
  Args a = node.args();
  Order order = l.orderOf(node.input());
  Id left = l.getOnGrid(node.input(0), order, QuantizationGrid::from(a.arg("input_grid")));
  Id right = l.getOnGrid(node.input(1), order, QuantizationGrid::from(a.arg("other_grid")));
  Id sum = l.blob.addBinary(Operation::Add, left, right, inOrder(node.result()->type.shape, order));
  l.set(node.result(), onGrid(sum, QuantizationGrid::from(a.arg("output_grid")), l), order);
}

bool isGroupWise(const Node& node) { return node.input("scales") && node.input("scales")->type.size(1) != 1; }
int64_t groupSizeOf(const Node& node) {
  return (node.input("weight")->type.numel() / node.input("scales")->type.numel()).fixed();
}

/// A layer has int8 weights with scales, or float16 ones without. Only the former can have an int8 input, which is
/// either dynamic or, like the result, on a fixed grid.
bool hasSupportedTypes(const Node& node) {
  Args a = node.args();
  bool isStatic = a.has("input_grid");
  bool isDynamic = a.flag("dynamic");
  if (isStatic != a.has("output_grid") || (isStatic && isDynamic)) return false;
  if (node.input("scales")) return a.type("weight").dtype == DType::I8;
  return a.type("weight").dtype == DType::F16 && !isStatic && !isDynamic;
}

Refusal refusesLayer(const Node& node) {
  for (std::string_view name : {"weight", "bias", "scales"}) {
    if (node.input(name) && !node.input(name)->constant) return "the weights are computed at run time";
  }
  if (!hasSupportedTypes(node)) return "XNNPACK has no layer with this mix of types";
  Args a = node.args();
  if (isGroupWise(node)) {
    Refusal refusal = refusesGroups(*node.input("scales")->constant, groupSizeOf(node), a.integer("bits"));
    if (!refusal.empty()) return refusal;
    return unless(node.is(kQuantizedLinear) && a.flag("dynamic"),
                  "XNNPACK has groups of weights only in a linear layer that rounds its input");
  }
  return a.has("input_grid") ? refusesIntegerScales(node) : "";
}

Refusal refusesQuantizedConvolution(const Node& node) {
  if (Refusal refusal = refusesImage(node); !refusal.empty()) return refusal;
  if (node.args().flag("dynamic") && !node.input()->type.size(0).isConstant())
    return "XNNPACK's dynamically quantized convolution needs a fixed batch";
  bool needsGrid = node.input("scales") && (!node.args().flag("dynamic") || node.args().integer("groups") > 1);
  return needsGrid && !node.args().has("input_grid")
             ? "XNNPACK has this integer convolution only for a fixed input grid"
             : refusesLayer(node);
}

/// With a float input, some releases of XNNPACK multiply the bias by the weights' scales too.
bool addsBiasSeparately(const Node& node) {
  return node.input("bias") && node.input("scales") && !node.args().flag("dynamic") && !node.args().has("input_grid");
}

/// How XNNPACK holds one kind of layer.
struct LayerForm {
  /// The weight, in XNNPACK's order, and which of its dims counts the outputs.
  Val filter;
  int channelDim = 0;
  /// The order of the input and the result.
  Order order;
  /// How many of a dynamic input's last dims share a grid.
  int rowDims;
};

ScaledConstant scaledFilterOf(const Node& node, const LayerForm& form, Val scales) {
  const ConstantPtr& steps = form.filter.value()->constant;
  if (isGroupWise(node)) {
    return {.dtype = DataType::QBInt4,
            .dims = form.filter.shape(),
            .steps = packInPairs(steps),
            .scales = scales.to(DType::BF16).value()->constant,
            .groupSize = groupSizeOf(node)};
  }
  bool isInt4 = node.is(kQuantizedLinear) && node.args().integer("bits") == 4 && !node.args().has("input_grid") &&
                form.filter.size(1) % 2 == 0;
  return {.dtype = isInt4 ? DataType::QCInt4 : DataType::QCInt8,
          .dims = form.filter.shape(),
          .steps = isInt4 ? packInPairs(steps) : steps,
          .scales = scales.value()->constant,
          .channelDim = form.channelDim};
}

/// A layer with an int8 input and result holds its bias as int32s, in steps of the input's scale times the weights'.
ScaledConstant scaledBiasOf(Val bias, Val scales) {
  return {.dtype = DataType::QCInt32,
          .dims = bias.shape(),
          .steps = (bias / scales).op("round").to(DType::I32).value()->constant,
          .scales = scales.value()->constant};
}

LayerTensors tensorsOf(const Node& node, const LayerForm& form, Lowering& l) {
  if (!node.input("scales")) return floatTensorsOf(node, form.filter, form.order, l);
  Val scales = l.constantOf(node.input("scales")).flatten();
  ScaledConstant filter = scaledFilterOf(node, form, scales);

  LayerTensors tensors{};
  if (std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "input_grid")) {
    std::optional<ScaledConstant> bias;
    if (node.input("bias")) bias = scaledBiasOf(l.constantOf(node.input("bias")), scales * grid->scale);
    tensors.filter = l.blob.addScaledFilter(std::move(filter), packingOf(node, bias ? bias->steps : nullptr));
    tensors.input = l.getOnGrid(node.input(), form.order, *grid);
    tensors.bias = bias ? l.blob.addScaledBias(*bias) : kNoId;
  } else {
    ConstantPtr bias = addsBiasSeparately(node) ? nullptr : biasOf(node);
    bool isDynamic = node.args().flag("dynamic");
    tensors.filter = l.blob.addScaledFilter(std::move(filter), packingOf(node, bias));
    tensors.input =
        isDynamic ? l.getOnOwnGrid(node.input(), form.order, form.rowDims) : l.get(node.input(), form.order);
    tensors.bias = l.blob.addBias(bias);
  }
  return tensors;
}

void setResult(const Node& node, Id result, const Order& order, Lowering& l) {
  std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "output_grid");
  l.set(node.result(), grid ? onGrid(result, *grid, l) : result, order);
}

void quantizedLinear(const Node& node, Lowering& l) {
  Order order = l.orderForLinear(node.input());
  LayerTensors tensors =
      tensorsOf(node, {.filter = l.constantOf(node.input("weight")), .order = order, .rowDims = 1}, l);
  Id result = addLinear(node, tensors, order, l);
  if (addsBiasSeparately(node)) {
    Id bias = l.get(node.input("bias"));
    result = l.blob.addBinary(Operation::Add, result, bias, l.blob.dimsOf(result));
  }
  setResult(node, result, order, l);
}

void quantizedConvolution(const Node& node, Lowering& l) {
  ConvolutionWriter writer(node, l);
  int channelDim = writer.operation == Operation::DepthwiseConvolution ? 3 : 0;
  LayerForm form{.filter = writer.filter, .channelDim = channelDim, .order = nhwc(), .rowDims = 3};
  setResult(node, writer.add(tensorsOf(node, form, l)), nhwc(), l);
}

constexpr Row kQuantizedRows[] = {
    {kRoundToGrid, refusesWideGrids, round},
    {kQuantizedAdd, refusesAdd, add},
    {kQuantizedLinear, refusesLayer, quantizedLinear},
    {kQuantizedConvolution, refusesQuantizedConvolution, quantizedConvolution},
};

}  // namespace

std::span<const Row> quantizedRows() { return kQuantizedRows; }

}  // namespace ptec::xnn
