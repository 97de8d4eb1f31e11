// What the blocks of a transformer need besides products and exponentials.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

inline void scoreKeys(const KeyScores& arguments) {
  constexpr size_t kAbreast = 4;
  const KeyScores p = arguments;
  const size_t wholeDepth = p.depth / kLanes * kLanes;
  for (size_t first = 0; first < p.keyCount; first += kAbreast) {
    // Past the end, the last key stands in for the others.
    const float* keys[kAbreast];
    PTEC_UNROLL
    for (size_t j = 0; j < kAbreast; ++j) keys[j] = p.keys + smaller(first + j, p.keyCount - 1) * p.keyStride;
    for (size_t row = 0; row < p.queryCount; ++row) {
      const float* query = p.queries + row * p.depth;
      Vec sums[kAbreast] = {};
      for (size_t k = 0; k < wholeDepth; k += kLanes) {
        PTEC_UNROLL
        for (size_t j = 0; j < kAbreast; ++j) sums[j] = madd(load(query + k), load(keys[j] + k), sums[j]);
      }
      if (wholeDepth < p.depth) {
        PTEC_UNROLL
        for (size_t j = 0; j < kAbreast; ++j)
          sums[j] += firstLanes(load(query + wholeDepth) * load(keys[j] + wholeDepth), p.depth - wholeDepth, 0);
      }
      PTEC_UNROLL
      for (size_t j = 0; j < kAbreast; ++j) {
        p.scores[row * p.scoreStride + first + j] = sumOf(sums[j]);
      }
    }
  }
}

inline size_t lengthAbove(const float* x, size_t count, float floor) {
  constexpr size_t kRun = 8 * kLanes;
  for (; count >= kRun; count -= kRun) {
    Bits isLow = ~Bits{};
    PTEC_UNROLL
    for (size_t i = 0; i < kRun; i += kLanes) isLow &= load(x + count - kRun + i) <= floor;
    float all = reduce(fromBits(isLow & bitsOf(splat(1))), [](Vec a, Vec b) { return atMost(a, b); });
    if (all == 0) break;
  }
  while (count > 0 && x[count - 1] <= floor) --count;
  return count;
}

inline void normalizeRows(const float* x, const float* gains, float epsilon, size_t rows, size_t columns, float* y) {
  // Runs of this length are summed in float32, and their sums in float64.
  constexpr size_t kRun = 64 * kLanes;
  for (; rows > 0; --rows, x += columns, y += columns) {
    double total = 0;
    for (size_t first = 0; first < columns; first += kRun) {
      Vec sum{};
      for (size_t i = first; i < smaller(first + kRun, columns); i += kLanes) {
        Vec v = firstLanes(load(x + i), columns - i, 0);
        sum = madd(v, v, sum);
      }
      total += sumOf(sum);
    }
    float scale = 1 / __builtin_sqrtf(static_cast<float>(total) / static_cast<float>(columns) + epsilon);
    for (size_t i = 0; i < columns; i += kLanes) {
      Vec v = load(x + i) * scale;
      storeSome(y + i, gains ? v * load(gains + i) : v, columns - i);
    }
  }
}

inline void rotate(const float* x, const float* cosines, const float* sines, size_t half, float* y) {
  for (size_t i = 0, j = half; i < half; i += kLanes, j += kLanes) {
    Vec first = load(x + i), second = load(x + j);
    storeSome(y + i, first * load(cosines + i) - second * load(sines + i), half - i);
    storeSome(y + j, second * load(cosines + j) + first * load(sines + j), half - i);
  }
}

}  // namespace
}  // namespace ptec::cpu
