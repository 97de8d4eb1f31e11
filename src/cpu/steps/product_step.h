#pragma once

#include "cpu/packed_matrix.h"
#include "cpu/product_blocks.h"
#include "cpu/window_rows.h"

namespace ptec::cpu {

/// A fully connected layer or a convolution, as one matrix product. A convolution's windows are copied into rows
/// first, a block at a time.
class ProductStep final : public Step {
 public:
  ProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue,
              PackedMatrix weights);

  uint64_t prepare(Tensors tensors) override;
  void run(Tensors tensors, void* scratch) override { runRows(tensors, scratch, 0, rows_); }
  /// Makes only the rows, or pixels, in [first, end).
  void runRows(Tensors tensors, void* scratch, size_t first, size_t end) const;

  PackedMatrix weights;

 private:
  Engine& engine_;
  TensorId sums_;
  EpilogueMatch epilogue_;
  /// May be null.
  const float* bias_;
  WindowRows windows_;
  ProductBlocks blocks_;
  size_t rows_ = 0, threadBytes_ = 0, wideFloats_ = 0;
};

}  // namespace ptec::cpu
