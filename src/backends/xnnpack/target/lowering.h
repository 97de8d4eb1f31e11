// The state of one partition's lowering, and the table of operators.
#pragma once

#include "backends/xnnpack/target/blob_writer.h"
#include "compiler/partition/inspection.h"
#include "compiler/partition/layout_assignment.h"

namespace ptec::xnn {

/// Whether XNNPACK can reshape to `shape`: it infers one size at most.
bool isReshapeTarget(const Shape& shape);

class Lowering final : public LayoutAssignment {
 public:
  explicit Lowering(const Graph& partition);

  /// A value as int8, on a fixed grid or on one for each slice along the last `rowDims` dims.
  Id getOnGrid(const Value* value, const Order& order, const QuantizationGrid& grid);
  Id getOnOwnGrid(const Value* value, const Order& order, int rowDims);

  BlobWriter blob;

 private:
  Id store(const ConstantPtr& constant) override { return blob.addConstantInput(constant); }
  Id transpose(Id tensor, const Dims& permutation) override { return blob.addTranspose(tensor, permutation); }
  bool canReshapeTo(const Shape& dims) const override { return isReshapeTarget(dims); }
  Id reshape(Id tensor, const Shape& dims) override { return blob.addReshape(tensor, dims); }
  Id dequantize(Id tensor) override;

  /// By the id that each was converted from.
  std::unordered_map<Id, Id> ownGrids_;
};

/// One operator: when XNNPACK matches PyTorch on it, and how to write it.
struct Row {
  std::string_view op;
  /// Null if any float32 call will do.
  Refusal (*refuses)(const Node&);
  void (*lower)(const Node&, Lowering&);
};

std::span<const Row> elementwiseRows();
std::span<const Row> layerRows();
std::span<const Row> meanRows();
std::span<const Row> movementRows();
std::span<const Row> quantizedRows();

}  // namespace ptec::xnn
