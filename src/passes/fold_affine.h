// Rules that move a constant scale or shift into the weights of the convolution or linear layer before it.
// Batch norm is one of each.
#pragma once

#include "ir/builder.h"

namespace ptec {

/// For `mul` and `div`.
Vals foldScale(const Node& node, Builder& b);
/// For `add` and `sub`.
Vals foldShift(const Node& node, Builder& b);

}  // namespace ptec
