// What the float and the quantized forms of convolutions and linear layers share.
#pragma once

#include "backends/xnnpack/target/lowering.h"

namespace ptec::xnn {

Refusal refusesImage(const IrNode& node);

struct LayerTensors {
  Id input, filter, bias;
};

/// Picks the kind of convolution, and brings the weight into the order that it wants.
class ConvolutionLayout {
 public:
  ConvolutionLayout(const IrNode& node, Lowering& lowering);
  Id add(const LayerTensors& tensors) const;

  Operation operation = Operation::Convolution;
  Val filter;

 private:
  const IrNode& node_;
  Lowering& lowering_;
  int64_t groups_, inputs_, outputs_;
};

/// The float weights of a layer. `filter` is already in XNNPACK's order.
Id addFilter(const IrNode& node, Val filter, Lowering& l);
Id addBias(const IrNode& node, Lowering& l);

Id addLinear(const IrNode& node, const LayerTensors& tensors, const Order& order, Lowering& l);

}  // namespace ptec::xnn
