#pragma once

#include "cpu/engine.h"

namespace ptec::cpu {

/// Copies the windows of a convolution into rows, which makes it a matrix product.
class WindowRows {
 public:
  WindowRows(const VectorKernels& kernels, const Operation& op, size_t elementBytes);

  /// The pixels of a 1 x 1 convolution are rows already, and so is the input of a fully connected layer.
  bool isNeeded() const { return isNeeded_; }
  /// In bytes: a vector more than a window needs, because `gather` may overwrite that much.
  size_t stride() const { return stride_; }
  /// Writes the windows of `count` result pixels from `first` on. `paddingOf(image)` is the byte to pad with.
  void gather(const Tensor& images, const Dims& resultSizes, size_t first, size_t count, uint8_t* windows,
              FunctionRef<int(size_t)> paddingOf) const;

 private:
  /// A row of an image, which is null in the padding.
  struct ImageRow {
    const uint8_t* first;
    int64_t width;
    int padding;
  };
  void gatherRun(const ImageRow& row, int64_t left, int64_t taps, int64_t count, uint8_t* target) const;

  const VectorKernels& kernels_;
  Window rows_, columns_;
  int64_t pixelBytes_;
  size_t stride_;
  bool isNeeded_;
};

}  // namespace ptec::cpu
