#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// What a node whose operator `HasStockForm` computes, in the stock runtime's kernels and `Late` operators.
struct StockForm {
  /// `owner` is any graph of the node's method.
  StockForm(const Node& node, const Graph& owner);

  std::unique_ptr<Graph> graph;
  /// The node's tensors for which the graph's inputs stand. Constants are inside the graph, where they can fold.
  Values operands;
  /// The node's results for which the graph's outputs stand. Those that nothing needs are left out.
  Values results;
};

}  // namespace ptec
