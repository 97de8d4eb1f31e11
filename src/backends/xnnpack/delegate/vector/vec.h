// The widest vector of the instruction set being compiled for. Everything in this folder has internal linkage and uses
// no library templates, so that the linker cannot mix up the copies made for different instruction sets.
#pragma once

#if defined(__wasm_simd128__)
#include <wasm_simd128.h>
#else
#include <immintrin.h>
#endif

#include "backends/xnnpack/delegate/vector/kernels.h"

#define PTEC_INLINE inline __attribute__((always_inline))
#define PTEC_UNROLL _Pragma("GCC unroll 32")

namespace ptec::xnn::run {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see above

// A tile of sums, one row of a panel and one broadcast have to fit in the registers.
#if defined(__AVX512F__)
constexpr size_t kLanes = 16, kTileRows = 6, kTileVectors = 4;
#elif defined(__AVX2__)
constexpr size_t kLanes = 8, kTileRows = 6, kTileVectors = 2;
#else
constexpr size_t kLanes = 4, kTileRows = 4, kTileVectors = 2;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Bits = unsigned __attribute__((vector_size(4 * kLanes)));

template <class V = Vec>
PTEC_INLINE V load(const float* source) {
  V v;
  __builtin_memcpy(&v, source, sizeof(v));
  return v;
}

template <class V>
PTEC_INLINE void store(float* target, V v) {
  __builtin_memcpy(target, &v, sizeof(v));
}

/// Stores the first `count` lanes, or all of them if there are fewer.
PTEC_INLINE void storeSome(float* target, Vec v, size_t count) {
  if (count >= kLanes) return store(target, v);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(target, (1U << count) - 1, v);
#else
  PTEC_UNROLL
  for (size_t i = 0; i + 1 < kLanes; ++i) {
    if (i < count) target[i] = v[i];
  }
#endif
}

PTEC_INLINE Vec splat(float x) { return x - Vec{}; }

/// a * b + c
PTEC_INLINE Vec madd(Vec a, Vec b, Vec c) {
#if defined(__wasm_relaxed_simd__)
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}
PTEC_INLINE Vec madd(Vec a, float b, Vec c) { return madd(a, splat(b), c); }
PTEC_INLINE Vec madd(Vec a, Vec b, float c) { return madd(a, b, splat(c)); }

/// Both keep a NaN in `x`.
PTEC_INLINE Vec atLeast(Vec x, Vec low) { return x < low ? low : x; }
PTEC_INLINE Vec atMost(Vec x, Vec high) { return high < x ? high : x; }

PTEC_INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/// Within 2 units in the last place; 0 below -87.7, and infinite above 88.4.
PTEC_INLINE Vec exp(Vec x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding this leaves the biased exponent in the low bits.
  x = atMost(atLeast(x, splat(-88)), splat(88.7F));
  Vec shifted = madd(x, 1.44269504F, splat(kRounder)), n = shifted - kRounder;
  Vec r = madd(n, -0x1.7f7d1cp-20F, madd(n, -0x1.62e4p-1F, x));
  Vec sum = madd(r, 1.0F / 720, splat(1.0F / 120));
  sum = madd(madd(madd(madd(madd(sum, r, 1.0F / 24), r, 1.0F / 6), r, 0.5F), r, 1), r, 1);
  return sum * __builtin_bit_cast(Vec, __builtin_bit_cast(Bits, shifted) << 23);
}

/// x times the normal distribution function. erfc is the Chebyshev fit of Numerical Recipes, good to 1.2e-7 of itself.
PTEC_INLINE Vec gelu(Vec x) {
  constexpr float kFit[] = {-0.82215223F, 1.48851587F, -1.13520398F, 0.27886807F, -0.18628806F,
                            0.09678418F,  0.37409196F, 1.00002368F,  -1.26551223F};
  Vec z = __builtin_bit_cast(Vec, __builtin_bit_cast(Bits, x) & 0x7FFFFFFF) * 0.70710678F;
  Vec t = 1 / madd(z, 0.5F, splat(1)), sum = splat(0.17087277F);
  PTEC_UNROLL
  for (float coefficient : kFit) sum = madd(sum, t, coefficient);
  Vec tail = t * 0.5F * exp(madd(z, -z, sum));
  return x * (x < 0 ? tail : 1 - tail);
}

template <Activation activation>
PTEC_INLINE Vec activated(Vec x) {
  if constexpr (activation == Activation::Gelu) return gelu(x);
  if constexpr (activation == Activation::Silu) return x / (1 + exp(-x));
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  return x / (1 + exp(x * madd(x * x, -0.0713548163F, splat(-1.59576912F))));
}

template <Activation activation>
void activateRows(const float* x, float* y, size_t rows, size_t stride, size_t count) {
  for (; rows > 0; --rows, x += stride, y += stride) {
    size_t i = 0;
    for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
      Vec first = activated<activation>(load(x + i)), second = activated<activation>(load(x + i + kLanes));
      store(y + i, first);
      store(y + i + kLanes, second);
    }
    for (; i < count; i += kLanes) storeSome(y + i, activated<activation>(load(x + i)), count - i);
  }
}

inline void activateRows(Activation activation, const float* x, float* y, size_t rows, size_t stride, size_t count) {
  switch (activation) {
    case Activation::Silu: return activateRows<Activation::Silu>(x, y, rows, stride, count);
    case Activation::Gelu: return activateRows<Activation::Gelu>(x, y, rows, stride, count);
    case Activation::TanhGelu: return activateRows<Activation::TanhGelu>(x, y, rows, stride, count);
    case Activation::None: return;
  }
}

}  // namespace
}  // namespace ptec::xnn::run
