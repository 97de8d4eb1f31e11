// From floats to steps, and from steps and sums back.
#pragma once

#include "cpu/kernels/integer/dot.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// Steps are stored this many at a time.
constexpr size_t kRunSteps = 16, kRunVectors = kRunSteps / kLanes;

/// Adding this rounds to the nearest whole number, ties to even, and leaves that in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Stores the low bytes of what `stepsAt(column)` gives for each vector of a row.
template <class StepsAt>
PTEC_INLINE void storeRowOfSteps(int8_t* row, size_t count, StepsAt stepsAt) {
  using Wide = int __attribute__((vector_size(4 * kRunSteps)));
  using Run = signed char __attribute__((vector_size(kRunSteps)));
  auto runAt = [&](size_t column) __attribute__((always_inline)) {
    Bits vectors[kRunVectors];
    PTEC_UNROLL
    for (size_t v = 0; v < kRunVectors; ++v) vectors[v] = stepsAt(column + v * kLanes);
    Wide wide;
    __builtin_memcpy(&wide, vectors, sizeof(wide));
    return __builtin_convertvector(wide, Run);
  };
  size_t column = 0;
  for (; column + kRunSteps <= count; column += kRunSteps) store(row + column, runAt(column));
  if (column == count) return;
  int8_t last[kRunSteps];
  store(last, runAt(column));
  size_t done = count - column >= kRunSteps / 2 ? kRunSteps / 2 : 0;
  if (done > 0) __builtin_memcpy(row + column, last, kRunSteps / 2);
  PTEC_KEEP_ROLLED
  for (; column + done < count; ++done) row[column + done] = last[done];
}

/// Rounds to the steps from `min` to `max`, of which only the low byte is right.
struct StepRounding {
  PTEC_INLINE StepRounding(int32_t zeroPoint, int32_t min, int32_t max)
      : low(splat(static_cast<float>(min - zeroPoint))),
        high(splat(static_cast<float>(max - zeroPoint))),
        zero(zeroPoint + Bits{}) {}
  PTEC_INLINE Bits operator()(Vec x) const { return bitsOf(atMost(atLeast(x, low), high) + kRounder) + zero; }

  Vec low, high;
  Bits zero;
};

PTEC_INLINE Bits loadSteps(const int8_t* steps) {
  using Narrow = signed char __attribute__((vector_size(kLanes)));
  return __builtin_convertvector(load<Narrow>(steps), Bits);
}

inline FloatRange findRange(const float* x, size_t count) {
  // As signed integers the positive floats keep their order, as unsigned ones the negative do, and NaN comes last.
  auto higher = [](Vec a, Vec b) { return fromBits(bitsOf(a) < bitsOf(b) ? bitsOf(b) : bitsOf(a)); };
  auto lower = [](Vec a, Vec b) {
    return as<Vec>(as<UnsignedBits>(a) < as<UnsignedBits>(b) ? as<UnsignedBits>(b) : as<UnsignedBits>(a));
  };
  Vec low = splat(-0.0F), high{};
  auto take = [&](Vec v) {
    low = lower(low, v);
    high = higher(high, v);
  };
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) take(load(x + i));
  if (i < count) take(firstLanes(load(x + i), count - i, 0));
  return {reduce(low, lower), reduce(high, higher)};
}

inline void quantize(const float* x, size_t count, float inverseScale, int32_t zeroPoint, int8_t* steps) {
  const StepRounding round(zeroPoint, INT8_MIN, INT8_MAX);
  storeRowOfSteps(steps, count, [&](size_t i) { return round(load(x + i) * inverseScale); });
}

inline void quantizeToShorts(const float* x, size_t count, float inverseScale, Word* a) {
  for (size_t i = 0; i < count; i += 2 * kLanes) {
    HalfBits halves[2];
    PTEC_UNROLL
    for (size_t v = 0; v < 2; ++v) {
      halves[v] = __builtin_convertvector(bitsOf(load(x + i + v * kLanes) * inverseScale + kRounder), HalfBits);
    }
    store(a + i / 2, evensFirst(load<Shorts>(halves)));
  }
}

inline void widenSteps(const int8_t* steps, size_t count, int32_t zeroPoint, float* wide) {
  for (size_t i = 0; i < count; i += kLanes) store(wide + i, toFloats(loadSteps(steps + i) - zeroPoint));
}

/// Stores what `valueAt(column)` gives for each vector of a row, after the addend, gate and bounds of `epilogue`.
template <class ValueAt>
PTEC_INLINE void storeRowOfFloats(float* first, size_t start, size_t count, const Epilogue& epilogue, ValueAt valueAt) {
  const Vec low = splat(epilogue.min), high = splat(epilogue.max);
  auto resultAt = [&](size_t column) __attribute__((always_inline)) {
    Vec value = valueAt(column);
    if (epilogue.addend) value += load(epilogue.addend + start + column);
    if (epilogue.gate) value *= load(epilogue.gate + start + column);
    return atMost(atLeast(value, low), high);
  };
  size_t column = 0;
  for (; column + kLanes <= count; column += kLanes) store(first + start + column, resultAt(column));
  if (column < count) storeSome(first + start + column, resultAt(column), count - column);
}

inline void dequantize(const StepBlock& block, ScaleAndZero scale, const Epilogue& after, float* result,
                       size_t stride) {
  const StepBlock p = block;
  const Epilogue epilogue = after;
  for (size_t row = 0; row < p.rows; ++row) {
    storeRowOfFloats(result, row * stride, p.columns, epilogue, [&](size_t column) {
      return toFloats(loadSteps(p.first + row * p.stride + column) - scale.zeroPoint) * scale.scale;
    });
  }
}

template <bool isFloat>
void storeFloatsOf(const SumBlock& block, const FloatResults& results) {
  const SumBlock p = block;
  const FloatResults to = results;
  const auto* sums = static_cast<const int32_t*>(p.first);
  const auto* weightSums = static_cast<const int32_t*>(to.weightSums);
  const ScaleAndZero* rowScale = to.rowScales + to.firstRow / to.rowsPerScale;
  size_t rowsLeft = to.rowsPerScale - to.firstRow % to.rowsPerScale;
  for (size_t row = 0; row < p.rows; ++row, sums += p.stride) {
    const int32_t zero = rowScale->zeroPoint + to.shift;
    const float scale = rowScale->scale;
    storeRowOfFloats(to.first, row * to.stride, p.columns, to.epilogue, [&](size_t column) {
      Vec sum = isFloat ? load(sums + column) - load(weightSums + column) * static_cast<float>(zero)
                        : toFloats(load<Bits>(sums + column) - load<Bits>(weightSums + column) * zero);
      return sum * scale * load(to.epilogue.scales + column) + load(to.epilogue.bias + column);
    });
    if (--rowsLeft > 0) continue;
    rowsLeft = to.rowsPerScale;
    ++rowScale;
  }
}

inline void storeFloats(const SumBlock& block, const FloatResults& results) {
  (block.isFloat ? storeFloatsOf<true> : storeFloatsOf<false>)(block, results);
}

template <bool isFloat>
void storeStepsOf(const SumBlock& block, const StepResults& results) {
  const SumBlock p = block;
  const StepResults to = results;
  const StepRounding round(to.zeroPoint, to.min, to.max);
  const auto* sums = static_cast<const int32_t*>(p.first);
  for (size_t row = 0; row < p.rows; ++row, sums += p.stride) {
    storeRowOfSteps(to.first + row * to.stride, p.columns, [&](size_t column) {
      Vec sum = isFloat ? load(sums + column) : toFloats(load<Bits>(sums + column) + load<Bits>(to.offsets + column));
      return round(sum * load(to.scales + column));
    });
  }
}

inline void storeSteps(const SumBlock& block, const StepResults& results) {
  (block.isFloat ? storeStepsOf<true> : storeStepsOf<false>)(block, results);
}

inline void addSteps(const StepSum& sum, int8_t* own, const StepBlock& other) {
  const StepSum s = sum;
  const StepBlock p = other;
  const Bits low = s.min + Bits{}, high = s.max + Bits{};
  for (size_t row = 0; row < p.rows; ++row, own += p.stride) {
    storeRowOfSteps(own, p.columns, [&](size_t column) {
      Bits total = loadSteps(own + column) * s.ownFactor + loadSteps(p.first + row * p.stride + column) * s.otherFactor;
      Bits steps = ((total + s.offset) >> s.shift) + s.zeroPoint;
      steps = steps < low ? low : steps;
      return high < steps ? high : steps;
    });
  }
}

}  // namespace
}  // namespace ptec::cpu
