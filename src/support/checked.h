// Integer arithmetic for sizes that come from files.
#pragma once

#include <cstdint>
#include <utility>

#include "ptec/support/error.h"

namespace ptec {

template <class T>
T checkedAdd(T a, T b) {
  T sum;
  require(!__builtin_add_overflow(a, b, &sum), Code::Shape, "a size overflows: {} + {}", a, b);
  return sum;
}

template <class T>
T checkedMul(T a, T b) {
  T product;
  require(!__builtin_mul_overflow(a, b, &product), Code::Shape, "a size overflows: {} * {}", a, b);
  return product;
}

template <class To, class From>
To narrow(From value) {
  require(std::in_range<To>(value), Code::Unsupported, "{} does not fit in the {} bits available for it here", value,
          8 * sizeof(To));
  return static_cast<To>(value);
}

/// Rounds towards negative infinity, as Python does.
constexpr int64_t floorDiv(int64_t a, int64_t b) {
  if (b == -1) return static_cast<int64_t>(0 - static_cast<uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/// Takes the sign of `b`, as Python does.
constexpr int64_t floorMod(int64_t a, int64_t b) {
  if (b == -1) return 0;
  int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace ptec
