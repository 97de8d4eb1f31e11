// Moves arithmetic with constants into the convolution or linear layer before it.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// Folds `layer * constant`, `/`, `+` and `-` into the layer's weight and bias, here and in the bodies, except where
/// the other order of rounding would show in the result.
void foldAffine(Graph& graph);

}  // namespace ptec
