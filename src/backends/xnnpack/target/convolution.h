// What the float and the quantized forms of convolutions and linear layers share.
#pragma once

#include "backends/xnnpack/target/lowering.h"

namespace ptec::xnn {

Refusal refusesImage(const Node& node);

struct LayerTensors {
  Id input, filter, bias;
};

/// Picks the kind of convolution, and brings the weight into the order that it wants.
class ConvolutionWriter {
 public:
  ConvolutionWriter(const Node& node, Lowering& lowering);
  Id add(const LayerTensors& tensors) const;

  Operation operation = Operation::Convolution;
  Val filter;

 private:
  const Node& node_;
  Lowering& lowering_;
  int64_t groups_;
  /// The channels in each group.
  int64_t inputs_, outputs_;
};

/// How the layer `node` packs its filter. `bias` is the one that goes into the blob, or null.
Packing packingOf(const Node& node, ConstantPtr bias);
/// Null if the layer has none.
ConstantPtr biasOf(const Node& node);

/// The tensors of a layer that computes in float32. `input` is read in `order`, and `filter` is in XNNPACK's already.
LayerTensors floatTensorsOf(const Node& node, Val filter, const Order& order, Lowering& l);

Id addLinear(const Node& node, const LayerTensors& tensors, const Order& order, Lowering& l);

}  // namespace ptec::xnn
