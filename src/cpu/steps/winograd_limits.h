// When Winograd's algorithm is as good as a direct sum.
#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/subgraph.h"

namespace ptec::cpu {

/// Whether a filter of [outputs, 3, 3, inputs] with at least 16 inputs looks learned. One that was designed, such as a
/// box, a difference or a shift, gives exact results on exact data, and models rely on that.
bool filterSuitsWinograd(const TensorInfo& filter);

/// Whether the pixels under a tile are finite, and no window of them is dwarfed by the others. `peaks` holds the
/// largest magnitude in each pixel, from the patch's (top, left) on.
bool patchSuitsWinograd(const float* peaks, const Patch& patch, size_t tile);

}  // namespace ptec::cpu
