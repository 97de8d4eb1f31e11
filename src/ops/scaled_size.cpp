#include "ops/scaled_size.h"

#include <cmath>

namespace ptec {

Sym scaledSize(const Sym& size, double factor) {
  constexpr int64_t kMaxDenominator = 1024, kMaxSize = 1 << 24;
  auto [low, high] = size.range();
  require(factor > 0 && factor < kMaxSize, Code::Shape, "a size cannot be scaled by {}", factor);
  if (factor == std::floor(factor)) return size * static_cast<int64_t>(factor);
  auto scaled = [&](int64_t value) { return static_cast<int64_t>(static_cast<double>(value) * factor); };
  if (low == high && high >= 0 && high <= INT32_MAX) return scaled(high);
  // Looks for a fraction that gives the same as `factor` for every value in the range.
  for (int64_t denominator = 2; denominator <= kMaxDenominator && low >= 0 && high <= kMaxSize; ++denominator) {
    auto numerator = static_cast<int64_t>(std::round(factor * static_cast<double>(denominator)));
    int64_t value = low;
    while (value <= high && value * numerator / denominator == scaled(value)) ++value;
    if (value > high) return size * numerator / denominator;
  }
  fail(Code::Unsupported, "the size {} cannot be scaled exactly by {}; compute the new size with integers", size,
       factor);
}

}  // namespace ptec
