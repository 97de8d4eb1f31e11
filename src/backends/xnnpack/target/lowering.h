// The state of one partition's lowering, and the table of operators.
#pragma once

#include "backends/xnnpack/target/blob_writer.h"
#include "compiler/partition/inspection.h"
#include "compiler/partition/layout_assignment.h"

namespace ptec::xnn {

/// The IR's, not the schema's.
using IrNode = ptec::Node;
using IrValue = ptec::Value;

/// Whether XNNPACK can reshape to `shape`: it infers one size at most.
bool isReshapeTarget(const Shape& shape);

class Lowering final : public LayoutAssignment {
 public:
  explicit Lowering(const ptec::Graph& partition);

  /// A value as int8, on a fixed grid or on one for each slice along the last `rowDims` dims.
  Id getOnGrid(const IrValue* value, const Order& order, const QuantizationGrid& grid);
  Id getOnOwnGrid(const IrValue* value, const Order& order, int rowDims);

  /// A float filter or bias. Layers that would pack it alike, and so have the same `packing`, share it.
  Id addWeight(const ConstantPtr& constant, std::string_view packing = "");

  BlobWriter blob;

 private:
  Id store(const ConstantPtr& constant) override { return blob.addConstantInput(constant); }
  Id transpose(Id tensor, const Dims& permutation) override { return blob.addTranspose(tensor, permutation); }
  bool canReshapeTo(const Shape& dims) const override { return isReshapeTarget(dims); }
  Id reshape(Id tensor, const Shape& dims) override { return blob.addReshape(tensor, dims); }
  Id dequantize(Id tensor) override;

  /// By the id that each was converted from.
  std::unordered_map<Id, Id> ownGrids_;
  std::unordered_map<std::string, Id> weights_;
};

/// One operator: when XNNPACK matches PyTorch on it, and how to write it.
struct Row {
  std::string_view op;
  /// Null if any float32 call will do.
  Refusal (*refuses)(const IrNode&);
  void (*lower)(const IrNode&, Lowering&);
};

std::span<const Row> elementwiseRows();
std::span<const Row> layerRows();
std::span<const Row> meanRows();
std::span<const Row> movementRows();
std::span<const Row> quantizedRows();

}  // namespace ptec::xnn
