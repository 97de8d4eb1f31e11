// Kernels in which each element of the result depends on one element of each operand.
#pragma once

#include "cpu/kernels/f32/activations.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

inline void clamp(const float* x, float* y, size_t count, float min, float max) {
  for (size_t i = 0; i < count; i += kLanes) {
    storeSome(y + i, atMost(atLeast(load(x + i), splat(min)), splat(max)), count - i);
  }
}

template <Arithmetic arithmetic>
PTEC_INLINE Vec combined(Vec a, Vec b) {
  switch (arithmetic) {
    case Arithmetic::Add: return a + b;
    case Arithmetic::Subtract: return a - b;
    case Arithmetic::Multiply: return a * b;
    case Arithmetic::Divide: return a / b;
    case Arithmetic::Minimum: return minimum(a, b);
    case Arithmetic::Maximum: return maximum(a, b);
    case Arithmetic::Prelu: return a > 0 ? a : a * b;
  }
  __builtin_unreachable();
}

template <Arithmetic arithmetic>
void combineRows(const BinaryRows& rows) {
  const BinaryRows p = rows;
  const Vec low = splat(p.min), high = splat(p.max);
  // An operand that is broadcast along a row is read again and again from one vector.
  float leftCopies[kLanes], rightCopies[kLanes];
  auto start = [](const BinaryRows::Operand& operand, size_t row, float* copies) -> const float* {
    const float* first = operand.first + row * operand.rowStride;
    if (operand.columnStride != 0) return first;
    store(copies, splat(*first));
    return copies;
  };
  for (size_t row = 0; row < p.rows; ++row) {
    const float* a = start(p.left, row, leftCopies);
    const float* b = start(p.right, row, rightCopies);
    float* y = p.result + row * p.columns;
    auto resultAt = [&](size_t i) {
      Vec v = combined<arithmetic>(load(a + i * p.left.columnStride), load(b + i * p.right.columnStride));
      return atMost(atLeast(v, low), high);
    };
    size_t i = 0;
    for (; i + kLanes <= p.columns; i += kLanes) store(y + i, resultAt(i));
    if (i < p.columns) storeSome(y + i, resultAt(i), p.columns - i);
  }
}

inline void combine(const BinaryRows& p) {
  using enum Arithmetic;
  constexpr void (*kByArithmetic[])(const BinaryRows&) = {
      combineRows<Add>,     combineRows<Subtract>, combineRows<Multiply>, combineRows<Divide>,
      combineRows<Minimum>, combineRows<Maximum>,  combineRows<Prelu>};
  kByArithmetic[static_cast<size_t>(p.arithmetic)](p);
}

}  // namespace
}  // namespace ptec::cpu
