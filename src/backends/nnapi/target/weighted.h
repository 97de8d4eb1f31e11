// What the float and the quantized forms of convolutions and linear layers share.
#pragma once

#include "backends/nnapi/target/lowering.h"

namespace ptec::nnapi {

struct LayerTensors {
  Id input, filter, bias;
  /// Of the result.
  std::optional<QuantizationGrid> grid;
};

Need convolutionNeeds(const Node& node);
/// The order in which NNAPI wants a convolution's weight.
Order filterOrder(const Node& node);
Id addConvolution(const Node& node, const LayerTensors& tensors, Lowering& lowering);

/// The input's last dim is innermost. The result has two dims.
Id addFullyConnected(const Node& node, const LayerTensors& tensors, Lowering& lowering);
/// The product of all sizes but the last.
Sym rowCount(const Node& linear);

/// NNAPI's layers always have a bias.
Val biasOrZeros(const Node& node, Lowering& lowering);

}  // namespace ptec::nnapi
