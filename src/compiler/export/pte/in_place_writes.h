#pragma once

#include <unordered_set>

#include "ptec/compiler/ir/graph.h"

namespace ptec::pte_writer {

/// Finds the calls of `index_put` that can overwrite a few rows of their input, and need not copy the rest.
class InPlaceWrites {
 public:
  /// Notes that `result` takes the place of a graph's `input` at the end of the method, or of a loop's turn.
  void addUpdate(const Value* result, const Value* input);
  /// Notes the writes to those of the graph's own values that nothing reads afterwards.
  void addGraph(const Graph& graph);
  bool contains(const Node& node) const { return writes_.contains(&node); }

 private:
  std::unordered_set<const Node*> writes_;
};

}  // namespace ptec::pte_writer
