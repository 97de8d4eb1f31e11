#pragma once

#include "cpu/integer/integer_matrix.h"

namespace ptec::cpu {

/// Multiplies one block of rows by the panels of a matrix, in a thread's scratch memory.
class BlockMultiplier {
 public:
  static uint64_t scratchWords(const IntegerMatrix& matrix, size_t rows);
  BlockMultiplier(const IntegerKernels& kernels, const IntegerMatrix& matrix, size_t rows, Word* scratch);

  /// The rows are given in one of these two ways.
  void takeSteps(const int8_t* steps, size_t stride) const;
  Word* row(size_t index) const { return a_ + index * matrix_.rowStride(); }
  /// Writes whole vectors of sums.
  void multiply(size_t panel, int32_t* sums, size_t stride) const;

 private:
  /// With fewer rows than this, the excess is added a number at a time.
  static constexpr size_t kFewestTransposedRows = 4;
  bool transposesRows() const { return !matrix_.excess.empty() && rows_ >= kFewestTransposedRows; }
  const int32_t* excessProducts(size_t panel) const;
  std::span<const Excess> excessOf(size_t panel) const;
  void addExcess(size_t panel, int32_t* sums, size_t stride) const;

  const IntegerKernels& kernels_;
  const IntegerMatrix& matrix_;
  size_t rows_;
  /// The rows, room for a widened panel, and then room that only some matrices need.
  Word *a_, *widened_, *spare_;
};

}  // namespace ptec::cpu
