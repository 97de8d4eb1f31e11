// Finds the cases in which folding a constant into a layer would change the answer.
//
// Folding changes the order of rounding, which usually moves a result by a few units in its last place. It matters
// when the model's own order is exact, or when one order loses digits that the other keeps.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// A value multiplied, divided or shifted by a constant of its own dtype.
struct AffineTransform {
  static std::optional<AffineTransform> of(const Node& node);

  Value* operand = nullptr;
  Value* constant = nullptr;
  bool isShift = false;
};

bool isLayerWithConstants(const Node& node);

/// Whether `shift` is small enough that a layer's sums can start from it without losing digits.
bool isModestShift(const Constant& shift);
/// Whether weights that are multiplied by `factor` neither overflow nor vanish.
bool isModestFactor(const Constant& factor);

/// The affine transforms after a layer that must not be folded, given the layer's weights and the later transforms.
std::vector<Node*> transformsToKeep(const Graph& graph);

}  // namespace ptec
