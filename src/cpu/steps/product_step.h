#pragma once

#include "cpu/matrix.h"

namespace ptec::xnn::run {

/// A fully connected layer or a convolution, as one matrix product. A convolution's windows are copied into rows
/// first, a block at a time.
class ProductStep final : public Step {
 public:
  /// `bias` may be null.
  ProductStep(Engine& engine, const Node& node, const Epilogue& epilogue, PackedMatrix weights, const float* bias);

  uint64_t prepare(Tensors tensors) override;
  void run(Tensors tensors, void* scratch) override { runRows(tensors, scratch, 0, rows_); }
  /// Makes only the rows, or pixels, in [first, end).
  void runRows(Tensors tensors, void* scratch, size_t first, size_t end) const;

  PackedMatrix weights;

 private:
  /// A vector more than a window needs, because `gather` may overwrite that much.
  size_t windowStride() const { return weights.depth + engine_.kernels.lanes; }
  void shareOut();
  void gatherWindows(const Tensor& image, const Dims& resultSizes, size_t first, size_t count, float* windows) const;
  void gatherRun(const float* row, int64_t width, int64_t channels, int64_t left, int64_t taps, int64_t count,
                 float* target) const;

  Engine& engine_;
  Node node_;
  Epilogue epilogue_;
  const float* bias_;
  bool gathers_;
  size_t rows_ = 0, blockRows_ = 0, columnGroups_ = 0;
};

}  // namespace ptec::xnn::run
