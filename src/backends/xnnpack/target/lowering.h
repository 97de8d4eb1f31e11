// Layout assignment. Each value is held with its dims in whichever order its producer found natural, and is
// transposed only when a reader insists on another. So convolution chains stay in NHWC, and permutes are free.
#pragma once

#include "backends/xnnpack/target/blob_writer.h"
#include "ir/builder.h"

namespace ptec::xnn {

/// The IR's, not the schema's.
using IrNode = ptec::Node;
using IrValue = ptec::Value;

/// A value's dims from outermost to innermost in memory.
using Order = Dims;
Order plainOrder(int rank);
Shape inOrder(const Shape& shape, const Order& order);
/// Whether XNNPACK can reshape to `shape`: it infers one size at most.
bool isReshapeTarget(const Shape& shape);

class Lowering {
 public:
  explicit Lowering(const ptec::Graph& partition);

  /// The order in which `value` was produced.
  Order orderOf(const IrValue* value) const;
  /// The tensor that holds `value` in `order`, as int8 if that is how it was produced.
  Id getAsHeld(const IrValue* value, const Order& order);
  /// The same as int8, on a fixed grid or on one for each slice along the last `rowDims` dims.
  Id getOnGrid(const IrValue* value, const Order& order, const Grid& grid);
  Id getOnOwnGrid(const IrValue* value, const Order& order, int rowDims);
  /// The same as float32.
  Id get(const IrValue* value, const Order& order);
  Id get(const IrValue* value) { return get(value, orderOf(value)); }
  void set(const IrValue* value, Id id, const Order& order) { held_[value] = {{id, order}}; }

  /// Constants are rearranged at conversion, with the IR's operators.
  Val constantOf(const IrValue* value) { return folder_.constant(value->constant); }
  Id addConstant(Val constant);
  Id addNumber(double number) { return addConstant(folder_.full({1}, number, DType::F32)); }
  Builder& folder() { return folder_; }

  BlobWriter blob;

 private:
  struct Held {
    Id id;
    Order order;
  };

  ptec::Graph scratch_;
  Builder folder_;
  std::unordered_map<const IrValue*, std::vector<Held>> held_;
  std::unordered_map<std::string, Id> constants_;
  /// By the id that each was converted from.
  std::unordered_map<Id, Id> floats_, ownGrids_;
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
std::span<const Row> movementRows();
std::span<const Row> quantizedRows();

/// `reason` unless `holds`.
inline Refusal unless(bool holds, const char* reason) { return holds ? "" : reason; }

}  // namespace ptec::xnn
