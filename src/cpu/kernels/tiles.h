// Cuts the product with one panel into tiles that fit the registers.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// Adds `depth` products to each sum of a tile, which must not be 0. `meanwhile(count)` is called for every `count` of
/// them.
template <auto multiplyAdd, class V, size_t Rows, size_t Vectors, class T, class Meanwhile>
PTEC_INLINE void accumulate(V (&sums)[Rows][Vectors], const T* a, size_t aStride, size_t depth, const T* b,
                            size_t bStride, Meanwhile meanwhile) {
  auto addRowOfB = [&](auto factorOf) __attribute__((always_inline)) {
    V weights[Vectors];
    PTEC_UNROLL
    for (size_t v = 0; v < Vectors; ++v) weights[v] = load<V>(b + v * kLanes);
    PTEC_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      V factor = factorOf(r) - V{};
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] = multiplyAdd(factor, weights[v], sums[r][v]);
    }
    b += bStride;
  };
  const T* const end = a + depth;
#ifdef __aarch64__
  // NEON multiplies by one lane of a register at no cost, whereas a broadcast takes the place of a product.
  PTEC_KEEP_ROLLED
  for (; end - a >= ptrdiff_t{kLanes}; a += kLanes) {
    meanwhile(kLanes);
    V factors[Rows];
    PTEC_UNROLL
    for (size_t r = 0; r < Rows; ++r) factors[r] = load<V>(a + r * aStride);
    PTEC_UNROLL
    for (size_t lane = 0; lane < kLanes; ++lane) addRowOfB([&](size_t r) { return factors[r][lane]; });
  }
  if (a == end) return;
#endif
  PTEC_KEEP_ROLLED
  do {
    meanwhile(1);
    addRowOfB([&](size_t r) { return static_cast<decltype(+V{}[0])>(a[r * aStride]); });
  } while (++a != end);
}

/// Makes tiles number `first` to `last`, from `row` on.
template <class Product>
using TileKernel = void (*)(const Product&, size_t row, size_t first, size_t last);

/// `Tiles::run<Rows, Vectors>` for a size that is known only at run time.
template <class Tiles, class Product, size_t Rows, size_t Vectors = kTileVectors>
PTEC_INLINE TileKernel<Product> tileKernel(size_t rows, size_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return tileKernel<Tiles, Product, Rows, Vectors - 1>(rows, vectors);
  }
  if constexpr (Rows > 1) {
    if (rows < Rows) return tileKernel<Tiles, Product, Rows - 1, Vectors>(rows, vectors);
  }
  return Tiles::template run<Rows, Vectors>;
}

template <class Tiles, size_t MostRows, class Product>
PTEC_INLINE void multiplyInTiles(const Product& p) {
  // Rows are shared out evenly, since a last tile of one row would have too few sums to keep the processor busy.
  size_t vectors = vectorsFor(p.columns);
  size_t tiles = (p.rows + MostRows - 1) / MostRows;
  size_t height = p.rows / tiles;
  size_t taller = p.rows % tiles;
  if (taller > 0) tileKernel<Tiles, Product, MostRows>(height + 1, vectors)(p, /*row=*/0, /*first=*/0, taller);
  tileKernel<Tiles, Product, MostRows>(height, vectors)(p, taller * (height + 1), taller, tiles);
}

}  // namespace
}  // namespace ptec::cpu
