// The transforms of Lavin and Gray's "Fast Algorithms for Convolutional Neural Networks".
#pragma once

#include "cpu/kernels/f32/activations.h"
#include "cpu/kernels/squares.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

template <size_t Tile>
struct Winograd;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct Winograd<2> {
  static PTEC_INLINE void filter(const Vec* g, Vec* y) {
    y[0] = g[0];
    y[1] = (g[0] + g[2] + g[1]) * 0.5F;
    y[2] = (g[0] + g[2] - g[1]) * 0.5F;
    y[3] = g[2];
  }
  static PTEC_INLINE void recover(const Vec* y, Vec* g) {
    g[0] = y[0];
    g[1] = y[1] - y[2];
    g[2] = y[3];
  }
  static PTEC_INLINE void input(const Vec* d, Vec* y) {
    y[0] = d[0] - d[2];
    y[1] = d[1] + d[2];
    y[2] = d[2] - d[1];
    y[3] = d[1] - d[3];
  }
  static PTEC_INLINE void result(const Vec* m, Vec* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] - m[3];
  }
};

/// Interpolates at 0, a, -a, b, -b and infinity. These points lose several times less precision than 1 and 2 do.
template <>
struct Winograd<4> {
  static constexpr float kA = 0.625F, kB = 1.5F, kA2 = kA * kA, kB2 = kB * kB;
  static constexpr float kScaleA = 1 / (2 * kA2 * (kA2 - kB2)), kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

  /// Each point lacks a factor, which `result` applies instead, where it costs less.
  static PTEC_INLINE void filter(const Vec* g, Vec* y) {
    Vec evenA = madd(g[2], kA2, g[0]), evenB = madd(g[2], kB2, g[0]);
    y[0] = g[0];
    y[1] = madd(g[1], kA, evenA);
    y[2] = madd(g[1], -kA, evenA);
    y[3] = madd(g[1], kB, evenB);
    y[4] = madd(g[1], -kB, evenB);
    y[5] = g[2];
  }
  static PTEC_INLINE void recover(const Vec* y, Vec* g) {
    g[0] = y[0];
    g[1] = (y[1] - y[2]) * (1 / (2 * kA));
    g[2] = y[5];
  }
  static PTEC_INLINE void input(const Vec* d, Vec* y) {
    Vec evenA = madd(d[2], -kB2, d[4]), oddA = madd(d[1], -kB2, d[3]);
    Vec evenB = madd(d[2], -kA2, d[4]), oddB = madd(d[1], -kA2, d[3]);
    y[0] = madd(d[0], kA2 * kB2, madd(d[2], -(kA2 + kB2), d[4]));
    y[1] = madd(oddA, kA, evenA);
    y[2] = madd(oddA, -kA, evenA);
    y[3] = madd(oddB, kB, evenB);
    y[4] = madd(oddB, -kB, evenB);
    y[5] = madd(d[1], kA2 * kB2, madd(d[3], -(kA2 + kB2), d[5]));
  }
  static PTEC_INLINE void result(const Vec* m, Vec* y) {
    Vec evenA = m[1] + m[2], oddA = m[1] - m[2], evenB = m[3] + m[4], oddB = m[3] - m[4];
    y[0] = madd(m[0], 1 / (kA2 * kB2), madd(evenA, kScaleA, evenB * kScaleB));
    y[1] = madd(oddA, kA * kScaleA, oddB * (kB * kScaleB));
    y[2] = madd(evenA, kA2 * kScaleA, evenB * (kB2 * kScaleB));
    y[3] = madd(oddA, kA2 * kA * kScaleA, madd(oddB, kB2 * kB * kScaleB, m[5]));
  }
};

template <size_t Tile, size_t Row = Tile + 1>
void transformFilter(size_t row, const float* taps, size_t tapStride, size_t count, float* points, size_t pointStride) {
  if constexpr (Row > 0) {
    if (row < Row) return transformFilter<Tile, Row - 1>(row, taps, tapStride, count, points, pointStride);
  }
  for (size_t i = 0; i < count; i += kLanes) {
    transformFilterRow<Tile + 2, Row, Vec, Winograd<Tile>::filter>(
        [&](size_t tap) { return load(taps + tap * tapStride + i); },
        [&](size_t x, Vec v) { store(points + x * pointStride + i, v); });
  }
}

template <size_t Tile>
void recoverFilter(const float* points, size_t pointStride, float* taps, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    Vec square[9], largest{};
    transformSquare<Tile + 2, 3, Vec, Winograd<Tile>::recover>(
        [&](size_t y, size_t x) { return load(points + (y * (Tile + 2) + x) * pointStride + i); },
        [&](size_t y, size_t x, Vec v) { square[3 * y + x] = v; });
    for (Vec tap : square) largest = atLeast(largest, magnitude(tap));
    for (size_t t = 0; t < 9; ++t) {
      store(taps + t * count + i, magnitude(square[t]) < largest * 0x1p-20F ? Vec{} : square[t]);
    }
  }
}

template <size_t Tile>
void transformInput(const float* first, const Patch& patch, float* points, size_t pointStride) {
  constexpr size_t kSide = Tile + 2;
  const Patch p = patch;
  for (size_t c = 0; c < p.channels; c += kLanes) {
    auto write = [&](size_t y, size_t x, Vec v) { store(points + (y * kSide + x) * pointStride + c, v); };
    auto read = [&](size_t y, size_t x) { return load(first + y * p.rowStride + x * p.channels + c); };
    auto readOrZero = [&](size_t y, size_t x) { return holds(p, y, x) ? read(y - p.top, x - p.left) : Vec{}; };
    if (isWhole(p, kSide)) {
      transformSquare<kSide, kSide, Vec, Winograd<Tile>::input>(read, write);
    } else {
      transformSquare<kSide, kSide, Vec, Winograd<Tile>::input>(readOrZero, write);
    }
  }
}

template <size_t Tile>
void transformResult(const float* points, size_t pointStride, float* first, const Patch& patch,
                     const Epilogue& epilogue) {
  const Patch p = patch;
  const Vec low = splat(epilogue.min), high = splat(epilogue.max);
  const float* addend = epilogue.addend;
  for (size_t c = 0; c < p.channels; c += kLanes) {
    Vec scale = epilogue.scales ? load(epilogue.scales + c) : splat(1);
    Vec bias = load(epilogue.bias + c);
    transformSquare<Tile + 2, Tile, Vec, Winograd<Tile>::result>(
        [&](size_t y, size_t x) { return load(points + (y * (Tile + 2) + x) * pointStride + c); },
        [&](size_t y, size_t x, Vec v) {
          if (y >= p.bottom || x >= p.right) return;
          size_t at = y * p.rowStride + x * p.channels + c;
          v = madd(v, scale, bias);
          if (addend) v += load(addend + at);
          storeSome(first + at, atMost(atLeast(v, low), high), p.channels - c);
        });
  }
  activateRows(epilogue.activation, first, first, p.bottom, p.rowStride, p.right * p.channels);
}

template <size_t Tile>
constexpr WinogradKernels kWinograd{transformFilter<Tile>, recoverFilter<Tile>, transformInput<Tile>,
                                    transformResult<Tile>};

}  // namespace
}  // namespace ptec::cpu
