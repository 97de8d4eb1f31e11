// Convolutions, pools, matrix products and other operators that need their input in a particular order.
#include "backends/xnnpack/target/convolution.h"
#include "ptec/ops/infer.h"

namespace ptec::xnn {
namespace {

Shape nhwcDims(const Value* image) { return inOrder(image->type.shape, nhwc()); }

Refusal refusesWeights(const Node& node) {
  const Value* bias = node.input("bias");
  return unless(node.input("weight")->constant && (!bias || bias->constant), "the weights are computed at run time");
}

Refusal refusesConvolution(const Node& node) {
  if (Refusal refusal = refusesImage(node); !refusal.empty()) return refusal;
  Args a = node.args();
  Dims extra = perDim(a, "output_padding", 2), stride = perDim(a, "stride", 2);
  if (a.flag("transposed") && (extra[0] >= stride[0] || extra[1] >= stride[1]))
    return "the output padding is not below the stride";
  return refusesWeights(node);
}

void convolution(const Node& node, Lowering& l) {
  ConvolutionWriter writer(node, l);
  l.set(node.result(), writer.add(floatTensorsOf(node, writer.filter, nhwc(), l)), nhwc());
}

Refusal refusesPool(const Node& node) {
  if (Refusal refusal = refusesImage(node); !refusal.empty()) return refusal;
  Args a = node.args();
  PoolWindow window(a, 2);
  Shape after = overhang(node, window);
  if (!after[0].isConstant() || !after[1].isConstant())
    return "with ceil_mode the padding depends on a size that varies";
  if (window.kernel.product() == 1 || window.stride[0] > window.kernel[0] || window.stride[1] > window.kernel[1])
    return "XNNPACK's windows have several elements and no gaps between them";
  if (a.has("divisor_override")) return "XNNPACK has no divisor_override";
  return unless(window.dilation.product() == 1 || (after[0] == 0 && after[1] == 0),
                "XNNPACK pads dilated windows differently");
}

/// PyTorch keeps one running sum for each window. Over a large one it drifts, and only the same order drifts alike.
Refusal refusesAveragePool(const Node& node) {
  constexpr int64_t kLargestWindow = 256;
  if (Refusal refusal = refusesPool(node); !refusal.empty()) return refusal;
  return unless(PoolWindow(node.args(), 2).kernel.product() <= kLargestWindow,
                "XNNPACK rounds the sum of so large a window differently");
}

template <Operation operation>
void pool(const Node& node, Lowering& l) {
  PoolWindow window(node.args(), 2);
  Dims before = window.padding;
  Dims after = fixedDims(overhang(node, window));
  // A max pool runs on int8 as it is.
  Id x = operation == Operation::MaxPool ? l.getAsHeld(node.input(), nhwc()) : l.get(node.input(), nhwc());
  // XNNPACK never counts its own padding, so padding that should count is added first.
  if (operation == Operation::AveragePool && node.args().flag("count_include_pad") && before != Dims{0, 0}) {
    Dims border{0, before[0], before[1], 0};
    x = l.blob.addPad(x, border, border, /*value=*/0);
    after = {after[0] - before[0], after[1] - before[1]};
    before = {0, 0};
  }
  Id pooled = l.blob.addNode(operation, nhwcDims(node.result()), [&](auto& b, Id result) {
    return CreatePool(b, before[0], after[1], after[0], before[1], window.kernel[0], window.kernel[1], window.stride[0],
                      window.stride[1], window.dilation[0], window.dilation[1], x, result);
  });
  l.set(node.result(), l.blob.setGrid(pooled, l.blob.gridOf(x)), nhwc());
}

Refusal refusesResize(const Node& node) {
  if (!node.args().has("output_size") || node.args().has("scale_factors"))
    return "XNNPACK resizes to a size, not by a factor";
  return refusesImage(node);
}

void resize(const Node& node, Lowering& l) {
  Dims size = node.args().integers("output_size");
  Id x = l.get(node.input(), nhwc());
  uint32_t flags = node.args().flag("align_corners") ? kAlignCorners : 0;
  Id resized = l.blob.addNode(Operation::ResizeBilinear, nhwcDims(node.result()), [&](auto& b, Id result) {
    return CreateResizeBilinear(b, size[0], size[1], x, result, flags);
  });
  l.set(node.result(), resized, nhwc());
}

/// The order in which `value` is held, changed only as far as it takes to make `dim` innermost.
Order withInnermost(const Value* value, int dim, const Lowering& l) {
  Order order = l.orderOf(value);
  std::ranges::stable_partition(order, [&](int64_t d) { return d != dim; });
  return order;
}

void softmax(const Node& node, Lowering& l) {
  Order order = withInnermost(node.input(), node.args().dim(), l);
  Id x = l.get(node.input(), order);
  l.set(node.result(), l.blob.addUnary(Operation::Softmax, x, inOrder(node.result()->type.shape, order)), order);
}

void linear(const Node& node, Lowering& l) {
  Order order = l.orderForLinear(node.input());
  LayerTensors tensors = floatTensorsOf(node, l.constantOf(node.input("weight")), order, l);
  l.set(node.result(), addLinear(node, tensors, order, l), order);
}

/// XNNPACK wants both operands of one rank, and a batch dim.
int productRank(const Node& node) { return std::max(node.result()->type.rank(), 3); }

Refusal refusesProduct(const Node& node) {
  bool fits = true;
  for (const Value* value : {node.input(0), node.input(1), node.result()})
    fits &= value->type.rank() == productRank(node) || isReshapeTarget(value->type.shape);
  return unless(fits, "more than one size of a broadcast operand varies");
}

void product(const Node& node, Lowering& l) {
  auto withRank = [&](Shape dims) {
    dims.insert(dims.begin(), productRank(node) - dims.size(), 1);
    return dims;
  };
  auto operand = [&](const Value* value, bool transposed) {
    Order order = plainOrder(value->type.rank());
    if (transposed) std::swap(order.end()[-1], order.end()[-2]);
    Shape dims = withRank(inOrder(value->type.shape, order));
    return value->constant ? l.addConstant(l.constantOf(value).permute(order).view(dims))
                           : l.blob.addReshape(l.get(value, order), dims);
  };
  // Either form of the right operand will do, so take the one that keeps its innermost dim.
  bool transposed = l.orderOf(node.input(1)).back() == node.input(1)->type.rank() - 2;
  const Type& result = node.result()->type;
  Id left = operand(node.input(0), /*transposed=*/false);
  Id right = operand(node.input(1), transposed);
  Id id = l.blob.addBinary(Operation::BatchMatrixMultiply, left, right, withRank(result.shape),
                           transposed ? kTransposeWeights : 0);
  l.set(node.result(), l.blob.addReshape(id, result.shape), plainOrder(result.rank()));
}

constexpr Row kLayerRows[] = {
    {"aten::convolution", refusesConvolution, convolution},
    {"aten::max_pool2d", refusesPool, pool<Operation::MaxPool>},
    {"aten::avg_pool2d", refusesAveragePool, pool<Operation::AveragePool>},
    {"aten::upsample_bilinear2d.vec", refusesResize, resize},
    {"aten::_softmax", nullptr, softmax},
    {"ptec::linear", refusesWeights, linear},
    {"ptec::matmul", refusesProduct, product},
};

}  // namespace

std::span<const Row> layerRows() { return kLayerRows; }

}  // namespace ptec::xnn
