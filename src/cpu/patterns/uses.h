#pragma once

#include "cpu/graph.h"

namespace ptec::xnn::run {

/// Who writes and who reads each value of a graph, for matching patterns backwards from their result.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// Null for an input or a constant.
  const Node* writer(int value) const { return writers_[value]; }
  /// The writer, if it is of `kind` and takes and gives only float32.
  const Node* floatWriter(int value, Operation kind) const;
  /// The same, if it also has no bounds and one reader, so that fusing it into that reader saves its work.
  const Node* fusible(int value, Operation kind) const;
  /// Being an output counts as one.
  int readers(int value) const { return readers_[value]; }
  /// The value of a float32 constant with one element.
  std::optional<float> number(int value) const;
  const Dims& sizes(int value) const { return graph.values[value].sizes; }
  bool isFloat(const Node& node) const;

  const Graph& graph;

 private:
  std::vector<const Node*> writers_;
  std::vector<int> readers_;
};

}  // namespace ptec::xnn::run
