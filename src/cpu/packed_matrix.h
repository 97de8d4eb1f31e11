#pragma once

#include "cpu/engine.h"
#include "cpu/epilogue.h"

namespace ptec::cpu {

/// The right side of a product, cut into panels of columns that lie one after another.
struct PackedMatrix {
  size_t panelCount() const { return divideUp(columns, kernels->panelWidth); }
  /// In floats.
  uint64_t size() const { return uint64_t{depth} * roundUp(columns, kernels->lanes); }

  /// Writes one panel of the matrix at `source` to its place in the packed matrix at `target`.
  void packPanel(size_t panel, const float* source, size_t depthStride, size_t columnStride, float* target) const;

  /// Rows of the left side, A, and of the result, C.
  struct Rows {
    const float* a;
    size_t aStride, count;
    /// The first column of the first row of the result, which `epilogue` refers to as well.
    float* c;
    size_t cStride;
    Epilogue epilogue;
  };
  /// Multiplies `rows` by the panels in [first, last).
  void multiply(const Rows& rows, size_t first, size_t last) const;
  void multiply(const Rows& rows) const { multiply(rows, 0, panelCount()); }

  const VectorKernels* kernels;
  size_t depth, columns;
  const float* data = nullptr;
};

}  // namespace ptec::cpu
