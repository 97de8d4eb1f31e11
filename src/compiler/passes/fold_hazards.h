// Folding a constant into a layer changes the order of rounding. That moves a result by a few units in its last place,
// unless the model's own order is exact or loses digits that the other keeps. These are the tests for those cases.
#pragma once

#include "compiler/ir/graph.h"

namespace ptec {

/// A value multiplied, divided or shifted by a constant of its own dtype.
struct AffineTransform {
  static std::optional<AffineTransform> of(const Node& node);

  Value *operand = nullptr, *constant = nullptr;
  bool isShift = false;
};

bool isLayerWithConstants(const Node& node);

/// Whether a layer's sums can start from this bias and keep their digits.
bool isModestShift(const Constant& shift);
/// Whether weights times this neither overflow nor vanish.
bool isModestFactor(const Constant& factor);

/// The affine steps after a layer that have to stay because of the layer's weights, or of the steps after them.
std::vector<Node*> stepsToKeep(const Graph& graph);

}  // namespace ptec
