// Matrix products, a tile of registers at a time.
#pragma once

#include "cpu/kernels/f32/activations.h"
#include "cpu/kernels/tiles.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// Applies all of the epilogue but its activation, and stores the tile.
template <size_t Rows, size_t Vectors>
PTEC_INLINE void storeTile(const PanelProduct& p, size_t row, Vec (&sums)[Rows][Vectors]) {
  const Epilogue& epilogue = p.epilogue;
  const size_t cStride = p.cStride;
  float* c = p.c + row * cStride;
  auto forEachSum = [&](auto change) __attribute__((always_inline)) {
    PTEC_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) change(sums[r][v], r * cStride, v * kLanes);
    }
  };
  // These come last, so that a large one does not swallow the products one by one.
  if (p.accumulates) forEachSum([&](Vec& sum, size_t start, size_t column) { sum += load(c + start + column); });
  if (epilogue.scales) forEachSum([&](Vec& sum, size_t, size_t column) { sum *= load(epilogue.scales + column); });
  if (epilogue.bias) forEachSum([&](Vec& sum, size_t, size_t column) { sum += load(epilogue.bias + column); });
  if (epilogue.addend) {
    const float* addend = epilogue.addend + row * cStride;
    forEachSum([&](Vec& sum, size_t start, size_t column) { sum += load(addend + start + column); });
  }
  if (epilogue.gate) {
    const float* gate = epilogue.gate + row * cStride;
    forEachSum([&](Vec& sum, size_t start, size_t column) { sum *= load(gate + start + column); });
  }
  if (epilogue.min != -__builtin_inff() || epilogue.max != __builtin_inff()) {
    Vec low = splat(epilogue.min), high = splat(epilogue.max);
    forEachSum([&](Vec& sum, size_t, size_t) { sum = atMost(atLeast(sum, low), high); });
  }
  size_t rest = p.columns - (Vectors - 1) * kLanes;
  forEachSum([&](Vec& sum, size_t start, size_t column) {
    storeSome(c + start + column, sum, column + kLanes < Vectors * kLanes ? kLanes : rest);
  });
}

PTEC_INLINE Vec addProduct(Vec a, Vec b, Vec sum) { return madd(a, b, sum); }

template <size_t Rows, size_t Vectors>
PTEC_INLINE void multiplyTile(const PanelProduct& p, size_t row, const float* upcoming) {
  Vec sums[Rows][Vectors] = {};
  accumulate<addProduct>(sums, p.a + row * p.aStride, p.aStride, p.depth, p.panel, p.panelStride, [&](size_t count) {
    prefetchForLater(upcoming);
    upcoming += count * kLanes;
  });
  storeTile(p, row, sums);
}

struct FloatTiles {
  template <size_t Rows, size_t Vectors>
  static void run(const PanelProduct& product, size_t row, size_t first, size_t last) {
    const PanelProduct p = product;
    for (size_t tile = first; tile < last; ++tile, row += Rows) {
      // The first tiles each prefetch a part of the next panel. The others prefetch what is in the cache already.
      const float* upcoming = tile < kTileVectors ? p.upcoming + tile * p.depth * kLanes : p.panel;
      multiplyTile<Rows, Vectors>(p, row, upcoming);
    }
  }
};

inline void multiply(const PanelProduct& p) {
  multiplyInTiles<FloatTiles, kTileRows>(p);
  activateRows(p.epilogue.activation, p.c, p.c, p.rows, p.cStride, p.columns);
}

inline void gather(const uint8_t* source, size_t sourceStride, uint8_t* target, size_t targetStride, size_t runs,
                   size_t count) {
  for (; runs > 0; --runs, source += sourceStride, target += targetStride) {
    size_t i = 0;
    do {
      store(target + i, load(source + i));
      i += sizeof(Vec);
    } while (i < count);
  }
}

}  // namespace
}  // namespace ptec::cpu
