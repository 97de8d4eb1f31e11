#pragma once

#include "ptec/support/tensor.h"

namespace ptec::cpu {

/// Where each matrix of a batch lies in a float32 tensor.
struct StridedMatrices {
  StridedMatrices() = default;
  /// The last two dims are those of a matrix, and the others count the matrices.
  StridedMatrices(const Dims& sizes, const Dims& strides) {
    int rank = sizes.size();
    rows = sizes[rank - 2];
    columns = sizes[rank - 1];
    rowStride = strides[rank - 2];
    columnStride = strides[rank - 1];
    for (int64_t matrix = 0; matrix < sizes.product(0, rank - 2); ++matrix) {
      int64_t offset = 0;
      int64_t rest = matrix;
      for (int d = rank - 3; d >= 0; --d) {
        offset += rest % sizes[d] * strides[d];
        rest /= sizes[d];
      }
      offsets.push_back(offset);
    }
  }

  size_t count() const { return offsets.size(); }
  bool hasShape(size_t matrices, size_t height, size_t width) const {
    return count() == matrices && rows == height && columns == width;
  }
  size_t offsetOf(size_t matrix, size_t row) const { return offsets[matrix] + row * rowStride; }
  float* row(const Tensor& tensor, size_t matrix, size_t index) const {
    return tensor.as<float>() + offsetOf(matrix, index);
  }

  /// Of each matrix's first element.
  std::vector<size_t> offsets;
  size_t rows = 0, columns = 0;
  size_t rowStride = 0, columnStride = 0;
};

}  // namespace ptec::cpu
