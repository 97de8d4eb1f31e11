#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

/// Part of a tensor, as a PyTorch view would describe it. Kernels that only move elements build two and copy.
struct Strided {
  Strided(const Tensor& tensor) : tensor(tensor), sizes(tensor.sizes), strides(contiguousStrides(tensor.sizes)) {}

  Strided& slice(int dim, int64_t start, int64_t length, int64_t step = 1) {
    if (length > 0) offset += start * strides[dim];
    sizes[dim] = length;
    strides[dim] *= length > 1 ? step : 1;
    return *this;
  }

  /// Adds an innermost dim.
  Strided& append(int64_t size, int64_t stride) {
    sizes.push_back(size);
    strides.push_back(stride);
    return *this;
  }

  Strided& permute(const Dims& order) {
    Dims oldSizes = sizes, oldStrides = strides;
    for (int d = 0; d < order.size(); ++d) {
      sizes[d] = oldSizes[wrapDim(order[d], order.size())];
      strides[d] = oldStrides[wrapDim(order[d], order.size())];
    }
    return *this;
  }

  /// Copies these elements to a part of the same shape and dtype.
  void copyTo(const Strided& other) const {
    copyStrided(elementSize(tensor.dtype), sizes, tensor.at(offset), strides, other.tensor.at(other.offset),
                other.strides);
  }
  /// These two take a tensor of any shape that has as many elements.
  void read(const Tensor& into) const { copyTo(Tensor{into.dtype, sizes, into.data}); }
  void write(const Tensor& from) const { Strided(Tensor{from.dtype, sizes, from.data}).copyTo(*this); }

  Tensor tensor;
  Dims sizes, strides;
  int64_t offset = 0;
};

}  // namespace ptec
