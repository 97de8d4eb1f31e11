// Cuts the product with one panel into tiles that fit the registers.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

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
