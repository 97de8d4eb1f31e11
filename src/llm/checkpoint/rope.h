// Rotary position embeddings: how fast each pair of a head's elements turns with the position.
#pragma once

#include "llm/checkpoint/config.h"

namespace ptec::llm {

struct Rope {
  /// Radians for each position. Pair i is the elements i and i + size(); later elements do not turn.
  std::vector<float> frequencies;
  /// A factor for the cosines and sines.
  double amplitude = 1;
  /// Longer texts would need other frequencies for all their tokens.
  int64_t longestContext = INT64_MAX;
};

/// Each reads `rope_parameters`, or the `rope_theta` and `rope_scaling` of older checkpoints.
Rope readRope(Config& config, int64_t headWidth);
/// Gemma 3's, for the layers with full attention and for those that slide.
std::pair<Rope, Rope> readRopeByLayerType(Config& config, int64_t headWidth);
/// Phi-3's, which may turn only a part of each head, and may be LongRoPE.
Rope readPartialRope(Config& config, int64_t headWidth, int64_t trainedContext);

}  // namespace ptec::llm
