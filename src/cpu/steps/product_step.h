#pragma once

#include "cpu/packed_matrix.h"

namespace ptec::cpu {

/// A fully connected layer or a convolution, as one matrix product. A convolution's windows are copied into rows
/// first, a block at a time.
class ProductStep final : public Step {
 public:
  /// `bias` may be null.
  ProductStep(Engine& engine, const Operation& op, const EpilogueMatch& epilogue, PackedMatrix weights,
              const float* bias);

  uint64_t prepare(Tensors tensors) override;
  void run(Tensors tensors, void* scratch) override { runRows(tensors, scratch, 0, rows_); }
  /// Makes only the rows, or pixels, in [first, end).
  void runRows(Tensors tensors, void* scratch, size_t first, size_t end) const;

  PackedMatrix weights;

 private:
  /// A vector more than a window needs, because `gather` may overwrite that much.
  size_t windowStride() const { return weights.depth + engine_.kernels.lanes; }
  void chooseBlocks();
  void gatherWindows(const Tensor& image, const Dims& resultSizes, size_t first, size_t count, float* windows) const;
  void gatherRun(const float* row, int64_t width, int64_t channels, int64_t left, int64_t taps, int64_t count,
                 float* target) const;

  Engine& engine_;
  Operation op_;
  EpilogueMatch epilogue_;
  const float* bias_;
  /// Whether windows have to be copied into rows. The pixels of a 1 x 1 convolution are rows already.
  bool gathers_;
  size_t rows_ = 0;
  /// A task makes `blockRows_` rows of the result, in one of `columnGroups_` groups of its columns.
  size_t blockRows_ = 0, columnGroups_ = 0;
};

}  // namespace ptec::cpu
