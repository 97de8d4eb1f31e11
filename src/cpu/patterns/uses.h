#pragma once

#include "cpu/subgraph.h"

namespace ptec::cpu {

/// Who writes and who reads each tensor of a subgraph, for matching patterns backwards from their result.
class Uses {
 public:
  explicit Uses(const Subgraph& graph);

  /// Null for an input or a constant.
  const Operation* writer(TensorId id) const { return writers_[id]; }
  /// The writer, if it is of `kind` and takes and gives only float32.
  const Operation* floatWriter(TensorId id, OpKind kind) const;
  /// The same, if it also has no bounds and one reader, so that fusing it into that reader saves its work.
  const Operation* fusible(TensorId id, OpKind kind) const;
  /// The conversion that quantizes each row of another tensor to make this one, or null.
  const Operation* rowQuantizer(TensorId id) const;
  /// How many operations read it. Being an output counts as one.
  int readers(TensorId id) const { return readers_[id]; }
  /// The value of a float32 constant with one element.
  std::optional<float> number(TensorId id) const;
  const Dims& sizes(TensorId id) const { return graph.tensors[id].sizes; }
  /// Whether it takes and gives only float32.
  bool isFloat(const Operation& op) const;

  const Subgraph& graph;

 private:
  std::vector<const Operation*> writers_;
  std::vector<int> readers_;
};

}  // namespace ptec::cpu
