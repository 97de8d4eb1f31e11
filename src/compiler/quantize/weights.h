// Rounding weights to symmetric integers. Like any constant, the results are computed only when they are written.
#pragma once

#include "ptec/compiler/ir/constant.h"

namespace ptec {

/// How many neighbouring int4 weights share a scale.
constexpr int64_t kInt4GroupSize = 32;

struct NarrowWeight {
  /// int8, of the weight's shape.
  ConstantPtr steps;
  /// float32 [rows, groups in a row].
  ConstantPtr scales;
  int bits = 8;
};

// These two first multiply each column of a matrix by its entry of `boosts`, if there are any.

/// One scale for each row (dim 0), which is at least that row's entry of `smallestScales`, if there is one.
NarrowWeight roundToInt8(const ConstantPtr& weight, std::vector<float> boosts = {},
                         std::vector<float> smallestScales = {});
/// `weight` is a matrix whose rows are whole groups. The scales are exact in bfloat16.
NarrowWeight roundToInt4(const ConstantPtr& weight, std::vector<float> boosts = {});

ConstantPtr roundToFloat16(const ConstantPtr& weight);

/// `bias`, which may be null, plus what rounding `weight` to `narrow` takes from each result on average.
/// `inputMeans` has the mean of each of the layer's input channels.
ConstantPtr correctedBias(const ConstantPtr& weight, const NarrowWeight& narrow, const ConstantPtr& bias,
                          std::vector<float> inputMeans);

}  // namespace ptec
