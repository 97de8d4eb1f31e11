// Exponentials, and the activations that are made of them.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

constexpr float kLog2OfE = 1.44269504F;

/// e^x as 2^n e^rest.
struct SplitExponent {
  /// `power` is 2^(n + shift), or zero where that would be 2^-127.
  PTEC_INLINE SplitExponent(Vec x, Vec shift) {
    Vec rounder = shift + (0x1.8p23F + 127);  // Adding this leaves the biased exponent in the low bits.
    Vec rounded = madd(x, kLog2OfE, rounder);
    Vec n = rounded - rounder;
    // x - n ln 2, with ln 2 in two parts so that the first product is exact.
    rest = madd(n, -0x1.7f7d1cp-20F, madd(n, -0x1.62e4p-1F, x));
    power = fromBits(bitsOf(rounded) << 23);
  }
  Vec power, rest;
};

/// e^x 2^shift, within 2 units in the last place. Below 2^-125 it is 0, as subnormal numbers are slow to work with.
PTEC_INLINE Vec scaledExp(Vec x, Vec shift) {
  constexpr float kLn2 = 0.693147181F;
  x = atMost(atLeast(x, (-126 - shift) * kLn2), (128.25F - shift) * kLn2);
  // 2^128 is no float, so a factor of 2 moves from the power to the series.
  SplitExponent split(x, shift - 1);
  Vec r = split.rest;
  Vec sum = madd(r, 2.0F / 720, splat(2.0F / 120));
  sum = madd(sum, r, 2.0F / 24);
  sum = madd(sum, r, 2.0F / 6);
  sum = madd(sum, r, 1);
  sum = madd(sum, r, 2);
  sum = madd(sum, r, 2);
  return sum * split.power;
}

/// Enough to lift the smallest subnormal number into the normal range.
constexpr float kSubnormalShift = 32;

PTEC_INLINE Vec expOrZero(Vec x) { return scaledExp(x, Vec{}); }

/// Keeps subnormal results, by computing them as normal numbers and scaling those down.
PTEC_INLINE Vec exp(Vec x) {
  return scaledExp(x, x < 0 ? splat(kSubnormalShift) : Vec{}) * (x < 0 ? splat(0x1p-32F) : splat(1));
}

/// e^x - 1, for x that is not positive.
PTEC_INLINE Vec expMinusOne(Vec x) {
  SplitExponent split(atLeast(x, splat(-20)), Vec{});
  Vec r = split.rest;
  Vec sum = madd(r, 1.0F / 5040, splat(1.0F / 720));
  sum = madd(sum, r, 1.0F / 120);
  sum = madd(sum, r, 1.0F / 24);
  sum = madd(sum, r, 1.0F / 6);
  sum = madd(sum, r, 0.5F);
  return madd(split.power, madd(sum * r, r, r), split.power - 1);
}

/// Computed for the magnitude, and given the sign of x.
PTEC_INLINE Vec tanh(Vec x) {
  Vec e = expMinusOne(magnitude(x) * -2);
  return fromBits(bitsOf(magnitude(e / (e + 2))) | (bitsOf(x) & ~0x7FFFFFFF));
}

/// Evaluates a polynomial, from its highest power down, for several vectors side by side. Each step waits for the one
/// before it, and that keeps the processor busy meanwhile.
template <size_t N, size_t Terms>
PTEC_INLINE void evaluate(const float (&coefficients)[Terms], const Vec (&x)[N], Vec (&y)[N]) {
  PTEC_UNROLL
  for (size_t i = 0; i < N * Terms; ++i) {
    y[i % N] = i < N ? splat(coefficients[0]) : madd(y[i % N], x[i % N], coefficients[i / N]);
  }
}

/// x times the normal distribution function, whose tail is good to 2e-7 of the whole.
template <size_t N>
PTEC_INLINE void gelu(Vec (&x)[N]) {
  // Minimax fits of the tail's logarithm to base 2, which falls all the way to `kFar`, and of 2^r around 0.
  constexpr float kLogOfTail[] = {-6.89006697e-7F,  1.25814586e-5F, -5.58255124e-5F,
                                  -0.000452610053F, 0.00746595021F, -0.052758161F,
                                  -0.459131479F,    -1.15111232F,   -1};
  constexpr float kPowerOfTwo[] = {0.0013264739F, 0.00967151672F, 0.0555073358F, 0.240222424F, 0.693147004F, 1};
  constexpr float kFar = 16, kRounder = 0x1.8p23F + 127;
  Vec distance[N], log[N], power[N], series[N];
  PTEC_UNROLL
  for (size_t i = 0; i < N; ++i) distance[i] = atMost(magnitude(x[i]), splat(kFar));
  evaluate(kLogOfTail, distance, log);
  PTEC_UNROLL
  for (size_t i = 0; i < N; ++i) {
    log[i] = atLeast(log[i], splat(-127));  // 2^-127 comes out as 0.
    Vec rounded = log[i] + kRounder;
    log[i] -= rounded - kRounder;
    power[i] = fromBits(bitsOf(rounded) << 23);
  }
  evaluate(kPowerOfTwo, log, series);
  PTEC_UNROLL
  for (size_t i = 0; i < N; ++i) {
    Vec tail = series[i] * power[i];
    x[i] *= x[i] < 0 ? tail : 1 - tail;
  }
}

template <ActivationKind kind>
PTEC_INLINE Vec activated(Vec x, float factor) {
  switch (kind) {
    case ActivationKind::None: return x;
    case ActivationKind::Silu: return x / (1 + expOrZero(-x));
    case ActivationKind::Gelu: {
      Vec one[] = {x};
      gelu(one);
      return one[0];
    }
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    case ActivationKind::TanhGelu: return x / (1 + expOrZero(x * madd(x * x, -0.0713548163F, splat(-1.59576912F))));
    case ActivationKind::Sigmoid: return 1 / (1 + expOrZero(-x));
    case ActivationKind::Tanh: return tanh(x);
    case ActivationKind::Exp: return exp(x);
    case ActivationKind::Hardswish: return x * atMost(atLeast(x + 3, Vec{}), splat(6)) / 6;
    case ActivationKind::Elu: return x > 0 ? x : expMinusOne(atMost(x, Vec{})) * factor;
    case ActivationKind::LeakyRelu: return x > 0 ? x : x * factor;
  }
  __builtin_unreachable();
}

template <ActivationKind kind>
void activateRows(float factor, const float* x, float* y, size_t rows, size_t stride, size_t count) {
  constexpr size_t kAbreast = kTileVectors;
  for (; rows > 0; --rows, x += stride, y += stride) {
    size_t i = 0;
    for (; i + kAbreast * kLanes <= count; i += kAbreast * kLanes) {
      Vec values[kAbreast];
      PTEC_UNROLL
      for (size_t v = 0; v < kAbreast; ++v) values[v] = load(x + i + v * kLanes);
      if constexpr (kind == ActivationKind::Gelu) {
        gelu(values);
      } else {
        PTEC_UNROLL
        for (Vec& value : values) value = activated<kind>(value, factor);
      }
      PTEC_UNROLL
      for (size_t v = 0; v < kAbreast; ++v) store(y + i + v * kLanes, values[v]);
    }
    for (; i < count; i += kLanes) storeSome(y + i, activated<kind>(load(x + i), factor), count - i);
  }
}

/// Does nothing for `ActivationKind::None`.
inline void activateRows(Activation activation, const float* x, float* y, size_t rows, size_t stride, size_t count) {
  using enum ActivationKind;
  using RowKernel = void (*)(float factor, const float* x, float* y, size_t rows, size_t stride, size_t count);
  constexpr RowKernel kByKind[] = {nullptr,
                                   activateRows<Silu>,
                                   activateRows<Gelu>,
                                   activateRows<TanhGelu>,
                                   activateRows<Sigmoid>,
                                   activateRows<Tanh>,
                                   activateRows<Exp>,
                                   activateRows<Hardswish>,
                                   activateRows<Elu>,
                                   activateRows<LeakyRelu>};
  if (activation.kind == None) return;
  kByKind[static_cast<size_t>(activation.kind)](activation.factor, x, y, rows, stride, count);
}

}  // namespace
}  // namespace ptec::cpu
