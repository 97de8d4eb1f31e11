// Elementary functions that give the same bits on every host. Kernels use these, never <cmath>'s,
// except for the exactly rounded ones (sqrt, floor, fmod and the like).
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace ptec::math {

#define PTEC_LIBM(name)                  \
  extern "C" double ptec_##name(double); \
  inline double name(double x) { return ptec_##name(x); }
// clang-format off
PTEC_LIBM(acos) PTEC_LIBM(acosh) PTEC_LIBM(asin) PTEC_LIBM(asinh) PTEC_LIBM(atan) PTEC_LIBM(atanh)
PTEC_LIBM(cos) PTEC_LIBM(cosh) PTEC_LIBM(erf) PTEC_LIBM(erfc) PTEC_LIBM(exp) PTEC_LIBM(exp2) PTEC_LIBM(expm1)
PTEC_LIBM(log) PTEC_LIBM(log10) PTEC_LIBM(log1p) PTEC_LIBM(log2)
PTEC_LIBM(sin) PTEC_LIBM(sinh) PTEC_LIBM(tan) PTEC_LIBM(tanh)
PTEC_LIBM(j0) PTEC_LIBM(j1) PTEC_LIBM(y0) PTEC_LIBM(y1)
#undef PTEC_LIBM

extern "C" {
double ptec_atan2(double, double);
double ptec_hypot(double, double);
double ptec_pow(double, double);
double ptec___lgamma_r(double, int*);  // NOLINT(bugprone-reserved-identifier): musl's name
}
// clang-format on

inline double atan2(double y, double x) { return ptec_atan2(y, x); }
inline double hypot(double x, double y) { return ptec_hypot(x, y); }
inline double pow(double x, double y) { return ptec_pow(x, y); }
inline double lgamma(double x) {
  int sign = 0;
  return ptec___lgamma_r(x, &sign);
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Adding this to a small float leaves the nearest integer in the low bits.
constexpr float kFloatRounder = 0x1.8p23F;

/// x * 2^n, where `shifted` is n + kFloatRounder. It takes two factors, as n can lie outside the exponent's range.
[[gnu::always_inline]] inline float timesPowerOfTwo(float x, float shifted) {
  auto n = static_cast<int32_t>(std::bit_cast<uint32_t>(shifted) - std::bit_cast<uint32_t>(kFloatRounder));
  auto twoTo = [](int32_t e) { return std::bit_cast<float>(static_cast<uint32_t>(e + 127) << 23); };
  return x * twoTo(n >> 1) * twoTo(n - (n >> 1));
}

/// Within 2 units in the last place, and free of branches, so that loops over it vectorize.
inline float exp(float x) {
  float capped = x > 89.0F ? 89.0F : x;
  float bounded = x < -104.0F ? -104.0F : capped;
  float shifted = bounded * 1.44269504F + kFloatRounder;
  float n = shifted - kFloatRounder;
  float r = (bounded - n * 0x1.62e4p-1F) - n * 0x1.7f7d1cp-20F;  // ln 2 in two parts
  float tail = 0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)))));
  return timesPowerOfTwo(1 + (r + r * r * tail), shifted);
}

}  // namespace ptec::math
