// Winograd's algorithm at the points 0, 1, -1, 2, -2 and infinity, with its fractions moved to the end. An int8 pixel
// grows at most 100 times and a tap 49 times, so both fit an int16. The sums may wrap around: all is exact modulo 2^32,
// where they end as 576 times the true ones.
#pragma once

#include "cpu/kernels/integer/dot.h"
#include "cpu/kernels/squares.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

struct IntegerWinograd {
  static PTEC_INLINE void filter(const Shorts* g, Shorts* y) {
    Shorts evenAtOne = g[0] + g[2], evenAtTwo = g[0] + g[2] * 4;
    y[0] = g[0];
    y[1] = evenAtOne + g[1];
    y[2] = evenAtOne - g[1];
    y[3] = evenAtTwo + g[1] * 2;
    y[4] = evenAtTwo - g[1] * 2;
    y[5] = g[2];
  }
  static PTEC_INLINE void input(const Shorts* d, Shorts* y) {
    Shorts evenAtOne = d[4] - d[2] * 4, oddAtOne = d[3] - d[1] * 4;
    Shorts evenAtTwo = d[4] - d[2], oddAtTwo = d[3] - d[1];
    y[0] = (d[0] - d[2]) * 4 + evenAtTwo;
    y[1] = evenAtOne + oddAtOne;
    y[2] = evenAtOne - oddAtOne;
    y[3] = evenAtTwo + oddAtTwo * 2;
    y[4] = evenAtTwo - oddAtTwo * 2;
    y[5] = d[5] - d[3] - oddAtTwo * 4;
  }
  /// Gives 24 times the results.
  static PTEC_INLINE void result(const UnsignedBits* m, UnsignedBits* y) {
    UnsignedBits evenAtOne = m[1] + m[2], oddAtOne = m[1] - m[2], evenAtTwo = m[3] + m[4], oddAtTwo = m[3] - m[4];
    y[0] = m[0] * 6 - evenAtOne * 4 + evenAtTwo;
    y[1] = oddAtTwo * 2 - oddAtOne * 4;
    y[2] = (evenAtTwo - evenAtOne) * 4;
    y[3] = m[5] * 24 - oddAtOne * 4 + oddAtTwo * 8;
  }
  static PTEC_INLINE Bits dividedBy576(UnsignedBits y) {
    constexpr unsigned kInverseOfNine = 954437177;
    static_assert(kInverseOfNine * 9 == 1);
    return as<Bits>(y * kInverseOfNine) >> 6;
  }
};

template <size_t Row = kWinogradSide - 1>
void transformStepFilter(size_t row, const Word* taps, size_t tapStride, size_t words, size_t width, Word* points,
                         size_t pointStride) {
  if constexpr (Row > 0) {
    if (row < Row) return transformStepFilter<Row - 1>(row, taps, tapStride, words, width, points, pointStride);
  }
  for (size_t k = 0; k < words; ++k, taps += width, points += 2 * width) {
    for (size_t j = 0; j < width; j += kLanes) {
      Bits steps[9];
      PTEC_UNROLL
      for (size_t tap = 0; tap < 9; ++tap) steps[tap] = load<Bits>(taps + tap * tapStride + j);
      transformFilterRow<kWinogradSide, Row, Shorts, IntegerWinograd::filter>(
          [&](size_t tap) { return evenSteps(steps[tap]); },
          [&](size_t x, Shorts v) { store(points + x * pointStride + j, v); });
      transformFilterRow<kWinogradSide, Row, Shorts, IntegerWinograd::filter>(
          [&](size_t tap) { return oddSteps(steps[tap]); },
          [&](size_t x, Shorts v) { store(points + x * pointStride + width + j, v); });
    }
  }
}

inline void transformStepInput(const int8_t* first, const Patch& patch, int32_t padding, Word* points,
                               size_t pointStride) {
  constexpr size_t kSide = kWinogradSide;
  const Patch p = patch;
  const Shorts outside = static_cast<short>(padding) + Shorts{};
  for (size_t c = 0; c < p.channels; c += 2 * kLanes) {
    auto write = [&](size_t y, size_t x, Shorts v) { store(points + (y * kSide + x) * pointStride + c / 2, v); };
    auto read = [&](size_t y, size_t x) { return loadAsShorts(first + y * p.rowStride + x * p.channels + c); };
    auto readOrPad = [&](size_t y, size_t x) { return holds(p, y, x) ? read(y - p.top, x - p.left) : outside; };
    if (isWhole(p, kSide)) {
      transformSquare<kSide, kSide, Shorts, IntegerWinograd::input>(read, write);
    } else {
      transformSquare<kSide, kSide, Shorts, IntegerWinograd::input>(readOrPad, write);
    }
  }
}

inline void transformSums(const int32_t* points, size_t pointStride, int32_t* first, const Patch& patch) {
  const Patch p = patch;
  for (size_t c = 0; c < p.channels; c += kLanes) {
    transformSquare<kWinogradSide, kWinogradTile, UnsignedBits, IntegerWinograd::result>(
        [&](size_t y, size_t x) { return load<UnsignedBits>(points + (y * kWinogradSide + x) * pointStride + c); },
        [&](size_t y, size_t x, UnsignedBits v) {
          if (y >= p.bottom || x >= p.right) return;
          store(first + y * p.rowStride + x * p.channels + c, IntegerWinograd::dividedBy576(v));
        });
  }
}

}  // namespace
}  // namespace ptec::cpu
