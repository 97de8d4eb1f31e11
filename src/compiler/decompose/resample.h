// Resampling one dim by a table of weights, which is how antialiased and uint8 images are resized.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// Output `i` weighs the `counts[i]` inputs from `starts[i]` on with the first of `weights[i]`.
struct WeightedRuns {
  Val starts, counts, weights;
  /// Decides how finely the weights for uint8 are rounded.
  Val largestWeight;
};

/// As in PyTorch, a dim that keeps its size is copied whatever the weights.
Val resample(Val x, int dim, const WeightedRuns& runs);

}  // namespace ptec
