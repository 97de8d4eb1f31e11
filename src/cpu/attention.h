// Attention, computed a few rows of queries at a time so that the scores never leave the cache.
#pragma once

#include "cpu/packed_matrix.h"
#include "cpu/strided_matrices.h"

namespace ptec::cpu {

/// The heads of a group share their keys and values, so their queries are taken together: a group's row r is row
/// r / groupHeads of its head r % groupHeads.
class Attention {
 public:
  /// `keys` and `values` have a matrix for each group, and the others for each head. Each key is a column.
  struct Layout {
    StridedMatrices queries, keys, values, result, mask, rowFactors;
    float scale = 1;
  };
  struct Data {
    const float *queries, *keys, *values;
    /// These two may be null.
    const float *mask, *rowFactors;
    float* result;
    /// How many keys, from the first on, one row of one head attends to. It is at least 1.
    FunctionRef<size_t(size_t head, size_t row)> visibleKeys;
  };

  Attention(const VectorKernels& kernels, const ThreadPool& threads, Layout layout);

  uint64_t scratchBytes() const;
  void run(const Data& data, void* scratch) const;

 private:
  struct Rows {
    size_t group, top, count;
  };
  /// What the blocks of one part share.
  struct Part {
    PackedMatrix keys, values;
    /// Room for a block of each.
    float *queries, *scores, *results;
  };

  size_t headOf(const Rows& rows, size_t i) const { return rows.group * groupHeads_ + (rows.top + i) % groupHeads_; }
  size_t rowOf(const Rows& rows, size_t i) const { return (rows.top + i) / groupHeads_; }
  /// Where row `i` of `rows` starts in a tensor that has a matrix for each head.
  size_t offsetOf(const StridedMatrices& matrices, const Rows& rows, size_t i) const;
  size_t mostVisibleKeys(const Data& data, const Rows& rows) const;
  void attendPart(const Data& data, const Rows& rows, float* memory) const;
  void attendBlock(const Data& data, const Rows& rows, const Part& part) const;
  void score(const Data& data, const Rows& rows, const Part& part, size_t visible) const;
  void scale(const float* x, float* y, size_t count, float factor) const;

  const VectorKernels& kernels_;
  const ThreadPool& threads_;
  Layout layout_;
  size_t groupHeads_, groupRows_, scoreStride_, resultStride_;
  /// A few queries read the keys and values where they lie.
  bool packs_;
  size_t partRows_ = 0, threadFloats_ = 0;
};

}  // namespace ptec::cpu
