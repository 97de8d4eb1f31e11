// Rearranges a matrix into a panel. It only moves bits, so it serves for any 32-bit words.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

using Quad = float __attribute__((vector_size(16)));

PTEC_INLINE void transposeQuads(const float* source, size_t sourceStride, float* target, size_t targetStride) {
  Quad a = load<Quad>(source), b = load<Quad>(source + sourceStride);
  Quad c = load<Quad>(source + 2 * sourceStride), d = load<Quad>(source + 3 * sourceStride);
  Quad ab0 = __builtin_shufflevector(a, b, 0, 4, 1, 5), ab1 = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  Quad cd0 = __builtin_shufflevector(c, d, 0, 4, 1, 5), cd1 = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store(target, __builtin_shufflevector(ab0, cd0, 0, 1, 4, 5));
  store(target + targetStride, __builtin_shufflevector(ab0, cd0, 2, 3, 6, 7));
  store(target + 2 * targetStride, __builtin_shufflevector(ab1, cd1, 0, 1, 4, 5));
  store(target + 3 * targetStride, __builtin_shufflevector(ab1, cd1, 2, 3, 6, 7));
}

inline void pack(const float* b, size_t depthStride, size_t columnStride, size_t depth, size_t columns, float* panel) {
  size_t width = vectorsFor(columns) * kLanes;
  // The corner that is copied with vectors.
  size_t wholeDepth = 0, wholeColumns = 0;
  if (columnStride == 1) {
    wholeDepth = depth;
    wholeColumns = columns / kLanes * kLanes;
    for (size_t k = 0; k < depth; ++k) {
      for (size_t j = 0; j < wholeColumns; j += kLanes) store(panel + k * width + j, load(b + k * depthStride + j));
    }
  } else if (depthStride == 1) {
    constexpr size_t kBlock = 64;
    wholeDepth = depth / 4 * 4;
    wholeColumns = columns / 4 * 4;
    for (size_t top = 0; top < wholeDepth; top += kBlock) {
      for (size_t j = 0; j < wholeColumns; j += 4) {
        for (size_t k = top; k < smaller(top + kBlock, wholeDepth); k += 4) {
          transposeQuads(b + j * columnStride + k, columnStride, panel + k * width + j, width);
        }
      }
    }
  }
  // The rest is copied an element at a time, and padded with zeros.
  for (size_t k = wholeColumns == width ? wholeDepth : 0; k < depth; ++k) {
    for (size_t j = k < wholeDepth ? wholeColumns : 0; j < width; ++j) {
      panel[k * width + j] = j < columns ? b[k * depthStride + j * columnStride] : 0;
    }
  }
}

}  // namespace
}  // namespace ptec::cpu
