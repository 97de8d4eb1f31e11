// Reading at positions that come from a tensor. Every such position is checked.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

inline void checkIndexType(const Type& index) {
  check(index.dtype == DType::I64 || index.dtype == DType::I32, "indices must be int64 or int32, not {}", index);
}

[[noreturn]] void refuseIndex(int64_t index, int64_t size);

inline int64_t checkedIndex(int64_t index, int64_t size) {
  if (index < 0 || index >= size) refuseIndex(index, size);
  return index;
}

void checkIndices(std::span<const int64_t> indices, int64_t size);

/// `tensor` in `dtype`, broadcast to `sizes`. It is copied only if it has to be.
Tensor spreadTo(const Kernel& k, const Tensor& tensor, DType dtype, const Dims& sizes);

/// Runs of `length` consecutive elements. Each starts at `base` plus one of `positions` times `stride`.
struct ElementRuns {
  int64_t base;
  std::span<const int64_t> positions;
  int64_t stride, length;
};

/// Copies the runs of `from`, one after another, to `to`.
void readRuns(const Tensor& from, const ElementRuns& runs, void* to);
/// The reverse.
void writeRuns(const void* from, const ElementRuns& runs, const Tensor& to);

}  // namespace ptec
