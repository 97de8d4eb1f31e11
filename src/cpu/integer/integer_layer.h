#pragma once

#include "cpu/engine.h"
#include "cpu/epilogue.h"

namespace ptec::cpu {

/// What a layer with integer weights takes and gives.
enum class LayerInput : uint8_t {
  /// Int8 steps with a fixed scale. It gives such steps too.
  Static,
  /// Int8 steps with a scale for each row or image. It gives floats.
  Dynamic,
  /// Floats, which it may round to 16 bits. It gives floats.
  Float,
};

/// Nothing if the engine has no integer kernel for the layer's types. Its weights must be constants.
std::optional<LayerInput> integerLayerInput(const Subgraph& graph, const Operation& op);
/// Whether a tensor is int8 with a scale and a zero point that kernels can take.
bool hasFixedScale(const TensorInfo& tensor);
/// Whether a sum of two such tensors into a third can join the layer before it.
bool isFusibleStepSum(const Subgraph& graph, const Operation& sum);

/// The scales of a layer's input. Each is for some rows of the product, which are those of one image in a convolution.
struct InputScales {
  const ScaleAndZero* first;
  size_t rowsPerScale;
  /// Which row of the product the first scale starts at.
  size_t firstRow = 0;
};

/// Turns the sums of a layer into its results, with its bias and its epilogue.
class IntegerResults {
 public:
  /// `weightSums` and `shift` say what the input's zero point adds to the sums. With no `weightSums`, the sums are
  /// floats that have no such part, and that hold the bias.
  IntegerResults(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue,
                 const int32_t* weightSums, int32_t shift);

  /// For a `Static` or `Dynamic` layer.
  InputScales inputScales(Tensors tensors) const;
  int32_t paddingOf(Tensors tensors, size_t image) const;
  /// Stores the results from row `top` and column `left` on. It may overwrite the sums.
  void store(Tensors tensors, const InputScales& scales, const SumBlock& sums, size_t top, size_t left) const;

 private:
  void storeStatic(Tensors tensors, const SumBlock& sums, size_t offset, size_t left) const;
  void activate(float* first, const SumBlock& sums) const;

  const Engine& engine_;
  EpilogueMatch epilogue_;
  TensorId input_;
  size_t columns_;
  const int32_t* weightSums_;
  int32_t shift_;
  int rowDims_;
  /// For each column.
  const float *scales_ = nullptr, *bias_ = nullptr;

  /// What only a `Static` layer has.
  struct Static {
    ScaleAndZero input, result;
    int32_t min, max;
    const int32_t* offsets = nullptr;
    /// What follows the layer: a sum with other steps, or a conversion to floats.
    std::optional<StepSum> sum;
    bool givesFloats;
  };
  std::optional<Static> static_;
};

/// The int32 bias of a `Static` layer, or zeros.
std::vector<int32_t> integerBias(const Subgraph& graph, const Operation& op, size_t channels);

}  // namespace ptec::cpu
