// Matrix products, a tile of registers at a time.
#pragma once

#include "cpu/kernels/f32/activations.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

template <size_t Rows, size_t Vectors>
PTEC_INLINE void multiplyTile(const PanelProduct& p, size_t row, [[maybe_unused]] const float* upcoming) {
  const Epilogue& epilogue = p.epilogue;
  const size_t aStride = p.aStride, cStride = p.cStride, depth = p.depth;
  const float* a = p.a + row * aStride;
  const float* b = p.panel;
  float* c = p.c + row * cStride;

  Vec sums[Rows][Vectors] = {};
  for (size_t k = 0; k < depth; ++k, b += Vectors * kLanes) {
#ifndef __wasm__
    __builtin_prefetch(upcoming + k * kLanes, /*rw=*/0, /*locality=*/2);
#endif
    Vec weights[Vectors];
    PTEC_UNROLL
    for (size_t v = 0; v < Vectors; ++v) weights[v] = load(b + v * kLanes);
    PTEC_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      Vec x = splat(a[r * aStride + k]);
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] = madd(x, weights[v], sums[r][v]);
    }
  }

  // These come last, so that a large one does not swallow the products one by one.
  auto add = [&](const float* terms, size_t stride) __attribute__((always_inline)) {
    PTEC_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] += load(terms + r * stride + v * kLanes);
    }
  };
  if (p.accumulates) add(c, cStride);
  if (epilogue.bias) add(epilogue.bias, /*stride=*/0);
  if (epilogue.addend) add(epilogue.addend + row * cStride, cStride);
  Vec low = splat(epilogue.min), high = splat(epilogue.max);
  size_t rest = p.columns - (Vectors - 1) * kLanes;
  PTEC_UNROLL
  for (size_t r = 0; r < Rows; ++r) {
    PTEC_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      storeSome(c + r * cStride + v * kLanes, atMost(atLeast(sums[r][v], low), high), v + 1 < Vectors ? kLanes : rest);
    }
  }
}

/// Tiles number `first` to `last`, from `row` on.
template <size_t Rows, size_t Vectors>
void multiplyTiles(const PanelProduct& product, size_t row, size_t first, size_t last) {
  const PanelProduct p = product;
  for (size_t tile = first; tile < last; ++tile, row += Rows) {
    // The first tiles each prefetch a part of the next panel. The others prefetch what is in the cache already.
    const float* upcoming = tile < kTileVectors ? p.upcoming + tile * p.depth * kLanes : p.panel;
    multiplyTile<Rows, Vectors>(p, row, upcoming);
  }
}

using TileKernel = void (*)(const PanelProduct&, size_t row, size_t first, size_t last);

/// The instance of `multiplyTiles` for a size that is known only at run time.
template <size_t Rows = kTileRows, size_t Vectors = kTileVectors>
PTEC_INLINE TileKernel tileKernel(size_t rows, size_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return tileKernel<Rows, Vectors - 1>(rows, vectors);
  }
  if constexpr (Rows > 1) {
    if (rows < Rows) return tileKernel<Rows - 1, Vectors>(rows, vectors);
  }
  return multiplyTiles<Rows, Vectors>;
}

inline void multiply(const PanelProduct& p) {
  // Rows are shared out evenly, since a last tile of one row would have too few sums to keep the processor busy.
  size_t vectors = (p.columns + kLanes - 1) / kLanes;
  size_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  size_t height = p.rows / tiles;
  size_t taller = p.rows % tiles;
  if (taller > 0) tileKernel(height + 1, vectors)(p, /*row=*/0, /*first=*/0, taller);
  tileKernel(height, vectors)(p, taller * (height + 1), taller, tiles);
  activateRows(p.epilogue.activation, p.c, p.c, p.rows, p.cStride, p.columns);
}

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
  size_t width = (columns + kLanes - 1) / kLanes * kLanes;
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

inline void gather(const float* source, size_t sourceStride, float* target, size_t targetStride, size_t runs,
                   size_t count) {
  for (; runs > 0; --runs, source += sourceStride, target += targetStride) {
    size_t i = 0;
    do {
      store(target + i, load(source + i));
      i += kLanes;
    } while (i < count);
  }
}

}  // namespace
}  // namespace ptec::cpu
