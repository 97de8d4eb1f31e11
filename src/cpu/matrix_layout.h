#pragma once

#include "support/tensor.h"

namespace ptec::xnn::run {

/// Where each matrix of a batch lies.
struct MatrixLayout {
  MatrixLayout() = default;
  MatrixLayout(const Dims& sizes, const Dims& strides) {
    int rank = sizes.size();
    rows = sizes[rank - 2];
    columns = sizes[rank - 1];
    rowStride = strides[rank - 2];
    columnStride = strides[rank - 1];
    for (int64_t matrix = 0; matrix < sizes.product(0, rank - 2); ++matrix) {
      int64_t offset = 0, rest = matrix;
      for (int d = rank - 3; d >= 0; rest /= sizes[d--]) offset += rest % sizes[d] * strides[d];
      offsets.push_back(offset);
    }
  }

  bool is(size_t count, size_t height, size_t width) const {
    return offsets.size() == count && rows == height && columns == width;
  }
  float* row(const Tensor& tensor, size_t matrix, size_t index) const {
    return tensor.as<float>() + offsets[matrix] + index * rowStride;
  }

  std::vector<size_t> offsets;
  size_t rows = 0, columns = 0, rowStride = 0, columnStride = 0;
};

}  // namespace ptec::xnn::run
