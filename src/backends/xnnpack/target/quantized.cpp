// Layers on narrow weights, and activations held as int8.
#include "compiler/ir/quantized.h"

#include <cmath>

#include "backends/xnnpack/target/convolution.h"

namespace ptec::xnn {
namespace {

constexpr int64_t kGroupMultiple = 32;

/// Marks the result of the node just added as int8, and has the node keep to the grid's steps.
Id onGrid(Id result, const QuantizationGrid& grid, Lowering& l) {
  l.blob.setGrid(result, grid.whole());
  if (grid != grid.whole()) l.blob.tryClamp(result, grid.valueOf(grid.min), grid.valueOf(grid.max));
  return result;
}

void round(const IrNode& node, Lowering& l) {
  Order order = l.orderOf(node.input());
  l.set(node.result(), l.getOnGrid(node.input(), order, QuantizationGrid::from(node.args().arg("grid"))), order);
}

Refusal refusesAdd(const IrNode& node) {
  Args a = node.args();
  for (std::string_view name : {"input_grid", "other_grid"}) {
    float ratio = QuantizationGrid::from(a.arg(name)).scale / QuantizationGrid::from(a.arg("output_grid")).scale;
    if (ratio < 0x1p-10F || ratio >= 0x1p8F) return "the scales are too far apart for XNNPACK";
  }
  return a.self().rank() == a.type("other").rank() ? refusesWideGrids(node) : "the operands' ranks differ";
}

void add(const IrNode& node, Lowering& l) {
  Args a = node.args();
  Order order = l.orderOf(node.input());
  Id left = l.getOnGrid(node.input(0), order, QuantizationGrid::from(a.arg("input_grid"))),
     right = l.getOnGrid(node.input(1), order, QuantizationGrid::from(a.arg("other_grid")));
  l.set(node.result(),
        onGrid(l.blob.addBinary(Operation::Add, left, right, inOrder(node.result()->type.shape, order)),
               QuantizationGrid::from(a.arg("output_grid")), l),
        order);
}

bool isGroupWise(const IrNode& node) { return node.input("scales") && node.input("scales")->type.size(1) != 1; }
int64_t groupSizeOf(const IrNode& node) {
  return (node.input("weight")->type.numel() / node.input("scales")->type.numel()).fixed();
}

Refusal refusesLayer(const IrNode& node) {
  const IrValue *bias = node.input("bias"), *scales = node.input("scales");
  if (!node.input("weight")->constant || (bias && !bias->constant) || (scales && !scales->constant))
    return "the weights are computed at run time";
  bool isStatic = node.args().has("input_grid");
  if (isStatic != node.args().has("output_grid") ||
      node.input("weight")->type.dtype != (scales ? DType::I8 : DType::F16) ||
      (isStatic && node.args().flag("dynamic")) || ((isStatic || node.args().flag("dynamic")) && !scales))
    return "XNNPACK has no layer with this mix of types";
  if (isGroupWise(node))
    return unless(node.is(kQuantizedLinear) && node.args().flag("dynamic") && node.args().integer("bits") == 4 &&
                      groupSizeOf(node) % kGroupMultiple == 0,
                  "XNNPACK's groups are multiples of 32 int4 weights in a dynamic linear layer");
  return isStatic ? refusesIntegerScales(node) : "";
}

Refusal refusesQuantizedConvolution(const IrNode& node) {
  if (Refusal refusal = refusesImage(node); !refusal.empty()) return refusal;
  if (node.args().flag("dynamic") && !node.input()->type.size(0).isConstant())
    return "XNNPACK's dynamically quantized convolution needs a fixed batch";
  bool needsGrid = node.input("scales") && (!node.args().flag("dynamic") || node.args().integer("groups") > 1);
  return needsGrid && !node.args().has("input_grid")
             ? "XNNPACK has this integer convolution only for a fixed input grid"
             : refusesLayer(node);
}

/// Two to a byte, each plus 8, the first in the low half.
ConstantPtr packInt4(ConstantPtr steps) {
  int64_t pairs = steps->type().numel().fixed() / 2;
  return ptec::Constant::stored(DType::U8, {pairs}, [steps = std::move(steps), pairs]() -> Blob {
    Blob wide = steps->load().data;
    Buffer packed(pairs);
    for (size_t i = 0; i < packed.size(); ++i)
      packed.data()[i] = ((wide.data()[2 * i] + 8) & 0xF) | ((wide.data()[2 * i + 1] + 8) << 4);
    return packed;
  });
}

/// With a float input, some releases of XNNPACK multiply the bias by the weights' scales too.
bool addsBiasSeparately(const IrNode& node) {
  return node.input("bias") && node.input("scales") && !node.args().flag("dynamic") && !node.args().has("input_grid");
}

/// The tensors of a layer whose `filter` is already in XNNPACK's order, with its outputs along `channelDim`.
LayerTensors tensorsOf(const IrNode& node, Val filter, int channelDim, const Order& order, int rowDims, Lowering& l) {
  Val bias = node.input("bias") ? l.constantOf(node.input("bias")) : Val();
  if (!node.input("scales")) return {l.get(node.input(), order), addFilter(node, filter, l), addBias(node, l)};

  Val scales = l.constantOf(node.input("scales")).flatten();
  Id weights = isGroupWise(node)
                   ? l.blob.addScaled({DataType::QBInt4, filter.shape(), packInt4(filter.value()->constant),
                                       scales.to(DType::BF16).value()->constant, 0, groupSizeOf(node)})
                   : l.blob.addScaled({DataType::QCInt8, filter.shape(), filter.value()->constant,
                                       scales.value()->constant, channelDim});
  std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "input_grid");
  if (!grid)
    return {node.args().flag("dynamic") ? l.getOnOwnGrid(node.input(), order, rowDims) : l.get(node.input(), order),
            weights, addsBiasSeparately(node) ? kNoId : addBias(node, l)};
  Id input = l.getOnGrid(node.input(), order, *grid);
  if (!bias) return {input, weights, kNoId};
  Val steps = scales * grid->scale;
  return {input, weights,
          l.blob.addScaled({DataType::QCInt32, bias.shape(),
                            (bias / steps).op("round").to(DType::I32).value()->constant, steps.value()->constant})};
}

void setResult(const IrNode& node, Id result, const Order& order, Lowering& l) {
  std::optional<QuantizationGrid> grid = QuantizationGrid::of(node.args(), "output_grid");
  l.set(node.result(), grid ? onGrid(result, *grid, l) : result, order);
}

void quantizedLinear(const IrNode& node, Lowering& l) {
  Order order = l.orderForLinear(node.input());
  LayerTensors tensors = tensorsOf(node, l.constantOf(node.input("weight")), 0, order, 1, l);
  Id result = addLinear(node, tensors, order, l);
  if (addsBiasSeparately(node))
    result = l.blob.addBinary(Operation::Add, result, l.get(node.input("bias")), Shape(l.blob.dimsOf(result)));
  setResult(node, result, order, l);
}

void quantizedConvolution(const IrNode& node, Lowering& l) {
  ConvolutionLayout layout(node, l);
  int channelDim = layout.operation == Operation::DepthwiseConvolution ? 3 : 0;
  setResult(node, layout.add(tensorsOf(node, layout.filter, channelDim, nhwc(), 3, l)), nhwc(), l);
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
