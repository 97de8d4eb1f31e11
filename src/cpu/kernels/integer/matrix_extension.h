// ARM's int8 matrix extension, which multiplies two rows by two columns, eight steps deep, in one instruction.
#pragma once

#include "cpu/kernels/integer/product.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

struct MatrixTiles {
  template <size_t Rows, size_t Vectors>
  static void run(const IntegerProduct& product, size_t row, size_t first, size_t last) {
    constexpr size_t kRowPairs = (Rows + 1) / 2, kColumnPairs = 2 * Vectors;
    const IntegerProduct p = product;
    for (size_t tile = first; tile < last; ++tile, row += Rows) {
      prefetchShare(p, tile);
      const Word* a = p.a + row * p.aStride;
      const Word* b = p.panel;
      int32x4_t squares[kRowPairs][kColumnPairs] = {};
      for (size_t k = 0; k < p.words; k += 2, b += kColumnPairs * kLanes) {
        // An odd last row is paired with itself.
        auto stepsOf = [&](size_t r) { return load<int8x8_t>(a + smaller(r, Rows - 1) * p.aStride + k); };
        int8x16_t steps[kRowPairs];
        PTEC_UNROLL
        for (size_t r = 0; r < kRowPairs; ++r) steps[r] = vcombine_s8(stepsOf(2 * r), stepsOf(2 * r + 1));
        PTEC_UNROLL
        for (size_t c = 0; c < kColumnPairs; ++c) {
          auto weights = load<int8x16_t>(b + c * kLanes);
          PTEC_UNROLL
          for (size_t r = 0; r < kRowPairs; ++r) squares[r][c] = vmmlaq_s32(squares[r][c], steps[r], weights);
        }
      }
      int32x4_t sums[Rows][Vectors];
      PTEC_UNROLL
      for (size_t i = 0; i < Rows * Vectors; ++i) {
        size_t r = i / Vectors, v = i % Vectors;
        auto half = [&](int32x4_t square) { return r % 2 == 0 ? vget_low_s32(square) : vget_high_s32(square); };
        sums[r][v] = vcombine_s32(half(squares[r / 2][2 * v]), half(squares[r / 2][2 * v + 1]));
      }
      storeSums(p, row, sums);
    }
  }
};

inline void multiplyMatrices(const IntegerProduct& p, Word* /*buffer*/) {
  multiplyInTiles<MatrixTiles, /*MostRows=*/6>(p);
}

constexpr ProductKernels kMatrixProducts{
    .groupDepth = 8, .groupWords = 2, .shift = 0, .prepareRows = prepareBytes<2>, .multiply = multiplyMatrices};

}  // namespace
}  // namespace ptec::cpu
