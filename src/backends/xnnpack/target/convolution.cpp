#include "backends/xnnpack/target/convolution.h"

#include "compiler/ir/narrow_constants.h"
#include "ptec/ops/infer.h"

namespace ptec::xnn {

Refusal refusesImage(const Node& node) {
  const Type& image = node.input()->type;
  return unless(image.rank() == 4 && image.shape[1].isConstant(),
                "XNNPACK takes batches of 2-D images with a fixed number of channels");
}

ConvolutionWriter::ConvolutionWriter(const Node& node, Lowering& lowering)
    : filter(lowering.constantOf(node.input("weight"))),
      node_(node),
      lowering_(lowering),
      groups_(node.args().integer("groups")),
      inputs_(node.input()->type.size(1).fixed() / groups_),
      outputs_(node.result()->type.size(1).fixed() / groups_) {
  Sym height = filter.size(2), width = filter.size(3);
  if (node.args().has("transposed") && node.args().flag("transposed")) {
    operation = Operation::TransposedConvolution;
    filter = filter.view({groups_, inputs_, outputs_, height, width}).permute({0, 2, 3, 4, 1}).flatten(0, 1);
  } else if (inputs_ == 1 && groups_ > 1) {
    operation = Operation::DepthwiseConvolution;
    filter = filter.permute({1, 2, 3, 0});
  } else {
    filter = height * width == 1 ? filter.view({-1, 1, 1, inputs_}) : filter.permute(nhwc());
  }
}

Id ConvolutionWriter::add(const LayerTensors& tensors) const {
  Args a = node_.args();
  Dims padding = perDim(a, "padding", 2), stride = perDim(a, "stride", 2), dilation = perDim(a, "dilation", 2);
  Dims extra = operation == Operation::TransposedConvolution ? perDim(a, "output_padding", 2) : Dims{0, 0};
  return lowering_.blob.addNode(operation, inOrder(node_.result()->type.shape, nhwc()), [&](auto& b, Id result) {
    return CreateConvolution(b, padding[0], padding[1], padding[0], padding[1], filter.size(1).fixed(),
                             filter.size(2).fixed(), stride[0], stride[1], dilation[0], dilation[1], inputs_, outputs_,
                             groups_, extra[0], extra[1], tensors.input, tensors.filter, tensors.bias, result);
  });
}

Packing packingOf(const Node& node, ConstantPtr bias) {
  // The arguments other than tensors are the layer's geometry, and the grids of its input and result.
  auto spell = [](const Arg& arg) { return toString(arg, [](const Operand&) { return std::string("tensor"); }); };
  return {.settings = format("{}({})", node.op->name, join(node.arguments, ", ", spell)), .bias = std::move(bias)};
}

ConstantPtr biasOf(const Node& node) { return node.input("bias") ? node.input("bias")->constant : nullptr; }

LayerTensors floatTensorsOf(const Node& node, Val filter, const Order& order, Lowering& l) {
  ConstantPtr bias = biasOf(node);
  // XNNPACK widens float16 weights when it packs them. It has no such layer for bfloat16.
  if (filter.dtype() == DType::F32 && suitsFloat16(*node.input("weight")->constant)) {
    filter = filter.to(DType::F16);
    if (bias && isExactIn(*bias, DType::F16)) bias = l.constantOf(node.input("bias")).to(DType::F16).value()->constant;
  }
  return {.input = l.get(node.input(), order),
          .filter = l.blob.addFilter(filter.value()->constant, packingOf(node, bias)),
          .bias = l.blob.addBias(bias)};
}

Id addLinear(const Node& node, const LayerTensors& tensors, const Order& order, Lowering& l) {
  return l.blob.addNode(Operation::FullyConnected, inOrder(node.result()->type.shape, order), [&](auto& b, Id result) {
    return CreateFullyConnected(b, tensors.input, tensors.filter, tensors.bias, result);
  });
}

}  // namespace ptec::xnn
