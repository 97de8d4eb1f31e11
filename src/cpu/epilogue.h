#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/step.h"

namespace ptec::cpu {

/// The operations that follow a convolution or a product, and are applied to its sums before they are stored.
struct EpilogueMatch {
  /// Refuses an operand that turns out to need broadcasting against the tensor `sums`.
  void checkSizes(Tensors tensors, TensorId sums) const;
  /// The kernels' form of it, for the tensors of one call.
  Epilogue bind(Tensors tensors, const float* bias, const float* scales = nullptr) const;
  /// `input`, and the operand if there is one.
  std::vector<TensorId> inputsWith(TensorId input) const;
  /// The name of the step that runs `layer` with this, such as "Convolution + Add + Silu".
  std::string stepName(std::string_view layer) const { return std::string(layer) + nameSuffix; }

  TensorId output;
  /// The other term of a sum, or the other factor of a product if `isGated`.
  std::optional<TensorId> operand;
  bool isGated = false;
  float min = -kUnbounded, max = kUnbounded;
  Activation activation;
  std::string nameSuffix;
};

/// The epilogue for the results from `offset` on, of which the first is in channel `channel`.
Epilogue offsetBy(Epilogue whole, size_t offset, size_t channel);

}  // namespace ptec::cpu
