#pragma once

#include "ptec/compiler/partition/target.h"

namespace ptec {

/// Where a node went.
struct Assignment {
  std::string_view op;
  Loc loc;
  /// Empty if no target took it.
  std::string_view target;
  Refusal reason;
};

/// Moves the nodes that `targets` accept, preferring earlier targets, into the bodies of `ptec::delegate` nodes, in
/// as few as the dependencies allow. Gives an assignment for every node but reshapes, which cost nothing.
std::vector<Assignment> partition(Graph& graph, Targets targets);

/// Moves every node of a functionalized graph into one call to `target`, or reports all that it refuses.
void lowerWhole(Graph& graph, const Target& target);

}  // namespace ptec
