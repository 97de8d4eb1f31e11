// Kernels that make one number of many.
#pragma once

#include "cpu/kernels/f32/activations.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

inline float exponentiate(const float* x, float* y, size_t count, float scale, const float* mask) {
  constexpr float kLowest = -__builtin_inff();
  // Runs of this length are summed in float32, and their sums in float64.
  constexpr size_t kRun = 64 * kLanes;
  auto scoreAt = [&](size_t i) {
    return firstLanes(madd(load(x + i), scale, mask ? load(mask + i) : Vec{}), count - i, kLowest);
  };
  Vec top = splat(kLowest);
  for (size_t i = 0; i < count; i += kLanes) top = atLeast(top, scoreAt(i));
  float highest = reduce(top, atLeast);
  double total = 0;
  for (size_t first = 0; first < count; first += kRun) {
    Vec sum{};
    for (size_t i = first; i < smaller(first + kRun, count); i += kLanes) {
      Vec power = scaledExp(scoreAt(i) - highest, splat(kSubnormalShift));
      storeSome(y + i, power, count - i);
      sum += power;
    }
    total += sumOf(sum);
  }
  return 1 / static_cast<float>(total);
}

/// Folds the pixels in the order in which PyTorch does, so that sums round alike.
template <class Fold, class Conclude>
PTEC_INLINE void pool(const PoolArea& area, float initial, Fold fold, Conclude conclude) {
  const PoolArea p = area;
  for (size_t c = 0; c < p.channels; c += kLanes) {
    Vec v = splat(initial);
    for (size_t y = 0; y < p.rows; ++y) {
      for (size_t x = 0; x < p.columns; ++x) v = fold(v, load(p.first + y * p.rowStride + x * p.columnStride + c));
    }
    storeSome(p.result + c, atMost(atLeast(conclude(v), splat(p.min)), splat(p.max)), p.channels - c);
  }
}

inline void maxPool(const PoolArea& p) {
  pool(p, -__builtin_inff(), maximum, [](Vec largest) { return largest; });
}

inline void averagePool(const PoolArea& p) {
  auto count = static_cast<float>(p.rows * p.columns);
  pool(p, 0, [](Vec sum, Vec x) { return sum + x; }, [count](Vec sum) { return sum / count; });
}

inline void interpolate(const float* image, const Neighbours& row, const Neighbours* columns, size_t width,
                        size_t channels, float* result) {
  const Neighbours y = row;
  for (size_t pixel = 0; pixel < width; ++pixel, result += channels) {
    const Neighbours x = columns[pixel];
    auto along = [&](const float* line) {
      return madd(load(line + x.offsets[1]), x.weights[1], load(line + x.offsets[0]) * x.weights[0]);
    };
    for (size_t c = 0; c < channels; c += kLanes) {
      Vec above = along(image + y.offsets[0] + c);
      Vec below = along(image + y.offsets[1] + c);
      storeSome(result + c, madd(below, y.weights[1], above * y.weights[0]), channels - c);
    }
  }
}

inline void sumColumns(const float* x, size_t rows, size_t stride, size_t columns, double* sums) {
  // A cache line at a time, in enough registers to hide the wait for each sum.
  constexpr size_t kStrip = 16;
  constexpr size_t kPartLanes = kLanes / 2;
  constexpr size_t kParts = kStrip / kPartLanes;
  using Floats = float __attribute__((vector_size(4 * kPartLanes)));
  using Doubles = double __attribute__((vector_size(8 * kPartLanes)));
  for (size_t left = 0; left < columns; left += kStrip) {
    Doubles parts[kParts] = {};
    for (size_t row = 0; row < rows; ++row) {
      PTEC_UNROLL
      for (size_t i = 0; i < kParts; ++i) {
        parts[i] += __builtin_convertvector(load<Floats>(x + row * stride + left + i * kPartLanes), Doubles);
      }
    }
    __builtin_memcpy(sums + left, parts, smaller(kStrip, columns - left) * sizeof(double));
  }
}

inline void findPeaks(const float* x, size_t rows, size_t stride, size_t columns, float* peaks) {
  // As integers, magnitudes keep their order, and NaN comes after infinity.
  auto larger = [](Vec a, Vec b) { return fromBits(bitsOf(a) < bitsOf(b) ? bitsOf(b) : bitsOf(a)); };
  for (size_t row = 0; row < rows; ++row, x += stride) {
    Vec peak{};
    size_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) peak = larger(peak, magnitude(load(x + i)));
    // Not past the end of the row, where another thread may be writing.
    for (; i < columns; ++i) peak = larger(peak, magnitude(splat(x[i])));
    peaks[row] = reduce(peak, larger);
  }
}

}  // namespace
}  // namespace ptec::cpu
