// What convolutions and fully connected layers share.
#pragma once

#include <array>
#include <cmath>

#include "call.h"

namespace host {

inline float dot(const float* a, const float* b, int64_t count) {
  std::array<float, 16> sums{};
  int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  float sum = 0;
  for (float part : sums) sum += part;
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/// Checks the types of the first three inputs: a tensor, a filter with its outputs along `channelDim`, and a bias.
inline void checkWeights(const Call& c, size_t channelDim) {
  const Operand& input = c[0];
  const Operand& filter = c[1];
  const Operand& bias = c[2];
  demand(bias.sizes == Sizes{filter.sizes[channelDim]}, "the bias needs one element for each output channel");
  if (input.kind == kFloats)
    return demand(filter.kind == kFloats && bias.kind == kFloats, "the weights must be float32");
  demand(bias.kind == kInts && bias.zeroPoint == 0, "a quantized bias is int32 with no zero point");
  if (filter.kind == kChannelBytes)
    return demand(filter.channelDim == channelDim && bias.scale == 0,
                  "the scales must be by output channel, and the bias's 0");
  float product = input.scale * filter.scale;
  demand(filter.kind == kBytes && std::abs(bias.scale - product) <= 1e-6F * product,
         "the bias's scale must be the input's times the filter's");
  if (product >= c.output().scale) c.needsLevel(3);
}

inline std::vector<float> realBias(const Call& c) {
  std::vector<float> bias(c.elements(2), c.elements(2) + c[2].sizes[0]);
  for (size_t i = 0; i < bias.size() && c[2].kind == kInts; ++i)
    bias[i] *= c[1].kind == kChannelBytes ? c[0].scale * c[1].channelScales[i] : c[2].scale;
  return bias;
}

}  // namespace host
