// Estimates what running a graph in stages does to its memory.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

struct StagedNode {
  const Node* node;
  size_t stage;
  bool isDelegated;
};

/// The most bytes that are alive at once. Values that stay inside a delegate are not counted.
struct PeakBytes {
  uint64_t inGraphOrder, inStageOrder;
};

/// `nodes` are all those of `graph`, in its order.
PeakBytes estimatePeakBytes(const Graph& graph, std::span<const StagedNode> nodes);
/// At the largest sizes. A size that has no maximum counts as 0.
uint64_t estimateBytes(const Type& type);

}  // namespace ptec
