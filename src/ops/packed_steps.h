// How `ptec::quantized_panel_product` holds a matrix of integer weights, which are called steps.
//
// The rows of the matrix, one for each output, form panels of 16. `steps` is uint8 [panels, words, 16, 4]: each word of
// four bytes holds neighbouring steps of one row, the first in its lowest bits. `scales` and `zero_points` are
// [panels, groups, 16], and a group is a whole number of words.
#pragma once

#include <cstdint>

namespace ptec {

constexpr int64_t kStepPanelWidth = 16, kStepWordBytes = 4;

constexpr int64_t stepsPerWord(int64_t bits) { return 8 * kStepWordBytes / bits; }
/// What is added to a signed step before it is packed.
constexpr int stepOffset(int64_t bits) { return 1 << (bits - 1); }

}  // namespace ptec
