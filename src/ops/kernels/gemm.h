// The matrix product behind the portable matmul and convolution kernels.
//
// Each result adds its products in order of depth, whatever the tiling, threads or vector width,
// so folded constants are the same on every host.
#pragma once

#include "ptec/ops/kernel.h"
#include "support/vectorized.h"

namespace ptec {

constexpr int kPanelWidth = 8, kPanelDepth = 256;

/// Up to `kPanelDepth` rows of `kPanelWidth` columns of the right-hand matrix.
template <class T>
using Panel = std::array<std::array<T, kPanelWidth>, kPanelDepth>;

template <int Rows, class T>
void multiplyTile(const T* a, int64_t aStride, const Panel<T>& b, int depth, T* c, int64_t cStride, int width) {
  // Compilers keep the sums in vectors only if the loop over `width` stays outside.
  auto tile = vectorized([=, &b] {
    std::array<std::array<T, kPanelWidth>, Rows> sums{};
    for (int p = 0; p < depth; ++p) {
      for (int r = 0; r < Rows; ++r) {
        for (int j = 0; j < kPanelWidth; ++j) sums[r][j] += a[r * aStride + p] * b[p][j];
      }
    }
    return decltype(sums)(sums);  // A copy, so that the sums need not live in the caller's memory.
  });
  for (int r = 0; r < Rows; ++r) {
    for (int j = 0; j < width; ++j) c[r * cStride + j] += tile[r][j];
  }
}

/// Adds `a` [rows, depth] times B [depth, columns] to `c`. B is never stored whole:
/// `pack(panel, top, height, left, width)` writes that part of it.
template <class T, class Pack>
void multiplyAdd(const Kernel& k, const T* a, T* c, int64_t rows, int64_t depth, int64_t columns, Pack pack) {
  constexpr int kTileRows = 4;
  k.forRanges((columns + kPanelWidth - 1) / kPanelWidth, rows * depth, [&](int64_t begin, int64_t end) {
    Panel<T> panel{};
    for (int64_t top = 0; top < depth; top += kPanelDepth) {
      int height = static_cast<int>(std::min<int64_t>(kPanelDepth, depth - top));
      for (int64_t left = begin * kPanelWidth; left < end * kPanelWidth; left += kPanelWidth) {
        int width = static_cast<int>(std::min<int64_t>(kPanelWidth, columns - left));
        pack(panel, top, height, left, width);
        int64_t r = 0;
        while (r < rows) {
          bool isWholeTile = rows - r >= kTileRows;
          auto* kernel = isWholeTile ? multiplyTile<kTileRows, T> : multiplyTile<1, T>;
          kernel(a + r * depth + top, depth, panel, height, c + r * columns + left, columns, width);
          r += isWholeTile ? kTileRows : 1;
        }
      }
    }
  });
}

}  // namespace ptec
