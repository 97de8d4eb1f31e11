// Elementary functions of a float32, free of branches so that loops over them vectorize.
//
// Each computes in double, to within 2e-8, and rounds once, so it is less than one unit in the last place off. Each
// gives NaN for the arguments that it leaves to musl: see `transcendental`. The tables are minimax fits of the relative
// error, with the constant term first.
#pragma once

#include <array>
#include <numbers>

#include "support/math.h"

namespace ptec::quick {

using std::numbers::pi;

constexpr float kLeftOut = std::numeric_limits<float>::quiet_NaN();
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();
/// Adding this rounds to an integer, and leaves that in the low bits.
constexpr double kRounder = 0x1.8p52;

/// Estrin's scheme, whose chains of dependent operations are shorter than Horner's.
template <size_t N>
[[gnu::always_inline]] inline double polynomial(double x, const std::array<double, N>& terms) {
  if constexpr (N == 1) {
    return terms[0];
  } else {
    std::array<double, (N + 1) / 2> pairs{};
    for (size_t i = 0; i < N / 2; ++i) pairs[i] = terms[2 * i] + terms[2 * i + 1] * x;
    if constexpr (N % 2 == 1) pairs.back() = terms.back();
    return polynomial(x * x, pairs);
  }
}

[[gnu::always_inline]] inline float withSignOf(double magnitude, float sign) {
  return std::copysign(static_cast<float>(magnitude), sign);
}

/// Unlike std::min, this keeps a NaN.
template <class T>
[[gnu::always_inline]] inline T atMost(T x, T limit) {
  return x > limit ? limit : x;
}

// Exponentials

/// e^x as `scale * (1 + excess)`.
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(double x) {
    // (e^r - 1) / r, for |r| up to ln(2) / 2.
    constexpr std::array kTerms{1.000000000031,    0.5000000046673,   0.1666666624932,   0.04166635435531,
                                0.008333402944364, 0.001394101281858, 0.0001984123752876};
    constexpr double kBeyondFloats = 200;
    double bounded = x < -kBeyondFloats ? -kBeyondFloats : atMost(x, kBeyondFloats);
    double shifted = bounded * std::numbers::log2e + kRounder;
    double r = bounded - (shifted - kRounder) * std::numbers::ln2;
    scale = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
    excess = r * polynomial(r, kTerms);
  }
  double value() const { return scale + scale * excess; }
  double lessOne() const { return (scale - 1) + scale * excess; }

  double scale, excess;
};

/// This one is cheap enough that widening would double its time. Its roundings add up to less than one unit because the
/// power of the remainder lies between 3/4 and 3/2.
[[gnu::always_inline]] inline float exp2(float x) {
  // (2^r - 1) / r, for r from -0.415 to 0.585.
  constexpr std::array kTerms{0.69314719F, 0.24022664F, 0.055503696F, 0.0096158505F, 0.0013378622F, 0.00016312833F};
  constexpr float kBeyondFloats = 200;
  float bounded = x < -kBeyondFloats ? -kBeyondFloats : atMost(x, kBeyondFloats);
  float shifted = (bounded - 0.085F) + math::kFloatRounder;
  float r = bounded - (shifted - math::kFloatRounder);
  float slope = kTerms[0] + r * (kTerms[1] + r * (kTerms[2] + r * (kTerms[3] + r * (kTerms[4] + r * kTerms[5]))));
  return math::timesPowerOfTwo(1 + r * slope, shifted);
}

[[gnu::always_inline]] inline float expm1(float x) { return withSignOf(Exponential(x).lessOne(), x); }

[[gnu::always_inline]] inline float sinh(float x) {
  double e = Exponential(std::abs(x)).lessOne();
  return withSignOf(0.5 * (e + e / (e + 1)), x);
}

[[gnu::always_inline]] inline float cosh(float x) {
  double e = Exponential(std::abs(x)).value();
  return static_cast<float>(0.5 * e + 0.5 / e);
}

[[gnu::always_inline]] inline float tanh(float x) {
  double e = Exponential(2.0 * std::abs(x)).lessOne();
  return withSignOf(e / (e + 2), x);
}

// Logarithms

/// 2 atanh(s) / s in s^2, for |s| up to 0.1716. A power needs the longer table, as it multiplies the error.
constexpr std::array kLogTerms{1.999999998621, 0.6666681599153, 0.3997479027844, 0.2992577770434};
constexpr std::array kFineLogTerms{2.0,           0.6666666667966, 0.3999999486896, 0.2857216838325, 0.2217416052718,
                                   0.196093388425};

/// For a positive, finite `x`, which it splits into a power of two and a factor between sqrt(1/2) and sqrt(2).
template <const auto& terms = kLogTerms>
[[gnu::always_inline]] inline double logarithm(double x) {
  constexpr auto kOne = std::bit_cast<uint64_t>(1.0);
  constexpr auto kRootOfHalf = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  auto bits = std::bit_cast<uint64_t>(x);
  uint64_t biased = (bits + (kOne - kRootOfHalf)) >> 52;
  double exponent = std::bit_cast<double>(biased | std::bit_cast<uint64_t>(0x1p52)) - (0x1p52 + 1023);
  auto factor = std::bit_cast<double>(bits - (biased << 52) + kOne);
  double s = (factor - 1) / (factor + 1);
  return exponent * std::numbers::ln2 + s * polynomial(s * s, terms);
}

/// `y` if `x` is finite and above `low`.
[[gnu::always_inline]] inline float ifAbove(float x, float low, double y) {
  return x > low && x < kFloatInfinity ? static_cast<float>(y) : kLeftOut;
}

[[gnu::always_inline]] inline float log(float x) { return ifAbove(x, 0, logarithm(x)); }
[[gnu::always_inline]] inline float log2(float x) { return ifAbove(x, 0, logarithm(x) * std::numbers::log2e); }
[[gnu::always_inline]] inline float log10(float x) { return ifAbove(x, 0, logarithm(x) * std::numbers::log10e); }

/// `y`, unless `x` is so small that adding it to 1 loses bits. The function's value is then `x` itself.
[[gnu::always_inline]] inline float unlessTiny(float x, float y) { return std::abs(x) < 0x1p-26F ? x : y; }

[[gnu::always_inline]] inline float log1p(float x) { return unlessTiny(x, ifAbove(x, -1, logarithm(1.0 + x))); }

[[gnu::always_inline]] inline float asinh(float x) {
  double a = std::abs(x);
  return unlessTiny(x, ifAbove(x, -kFloatInfinity, withSignOf(logarithm(a + std::sqrt(a * a + 1)), x)));
}

[[gnu::always_inline]] inline float acosh(float x) {
  double a = x;
  return ifAbove(x, 1, logarithm(a + std::sqrt(a * a - 1)));
}

[[gnu::always_inline]] inline float atanh(float x) {
  float y = unlessTiny(x, static_cast<float>(0.5 * logarithm((1.0 + x) / (1.0 - x))));
  return std::abs(x) < 1 ? y : kLeftOut;
}

[[gnu::always_inline]] inline float pow(float base, float exponent) {
  constexpr double kLogOfZero = -1e200;
  double size = std::abs(base);
  double logOfSize = size == 0 ? kLogOfZero : logarithm<kFineLogTerms>(size);
  auto magnitude = static_cast<float>(Exponential(exponent * logOfSize).value());
  bool isWhole = std::trunc(exponent) == exponent;
  bool isOdd = isWhole && std::trunc(exponent / 2) != exponent / 2;
  bool isCovered = std::abs(base) + std::abs(exponent) < kFloatInfinity && (base >= 0 || isWhole);
  return isCovered ? std::copysign(magnitude, isOdd ? base : 1.0F) : kLeftOut;
}

// Trigonometry

/// sin(x + phase pi), for a phase of 0 or 1/2.
[[gnu::always_inline]] inline double sine(double x, double phase) {
  // sin(r) / r in r^2, for |r| up to pi / 2.
  constexpr std::array kTerms{0.9999999946825, -0.1666665667875, 0.00833302501836, -0.0001980740998018,
                              2.601883445506e-06};
  constexpr double kPiHead = 0x1.921fb544p1, kPiTail = 0x1.0b4611a626331p-33;
  double shifted = (x * std::numbers::inv_pi + phase) + kRounder;
  double halfTurns = (shifted - kRounder) - phase;
  double r = (x - halfTurns * kPiHead) - halfTurns * kPiTail;
  uint64_t sign = std::bit_cast<uint64_t>(shifted) << 63;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(r * polynomial(r * r, kTerms)) ^ sign);
}

/// `y` if `x` is small enough for the product with the head of pi to be exact.
[[gnu::always_inline]] inline float ifReducible(float x, double y) {
  return std::abs(x) < 0x1p21F ? static_cast<float>(y) : kLeftOut;
}

[[gnu::always_inline]] inline float sin(float x) { return ifReducible(x, sine(x, 0)); }
[[gnu::always_inline]] inline float cos(float x) { return ifReducible(x, sine(x, 0.5)); }
[[gnu::always_inline]] inline float tan(float x) { return ifReducible(x, sine(x, 0) / sine(x, 0.5)); }

[[gnu::always_inline]] inline float atan2(float y, float x) {
  // atan(t) / t in t^2, for t up to 1.
  constexpr std::array kTerms{0.9999999976301,  -0.3333328363343,  0.1999826581957, -0.142619308154,
                              0.109420188364,   -0.08377281148961, 0.0575515181111, -0.03080401808789,
                              0.01072663453869, -0.00175386123678};
  double rise = std::abs(y), run = std::abs(x);
  bool isSteep = rise > run;
  double t = (isSteep ? run : rise) / (isSteep ? rise : run);
  double angle = t * polynomial(t * t, kTerms);
  angle = isSteep ? pi / 2 - angle : angle;
  return withSignOf(x < 0 ? pi - angle : angle, y);
}

[[gnu::always_inline]] inline float atan(float x) { return atan2(x, 1); }

/// asin(a) for `a` up to 1/2, and acos(a) / 2 above that.
[[gnu::always_inline]] inline double smallArc(double a) {
  // asin(s) / s in s^2, for s up to 1/2.
  constexpr std::array kTerms{0.9999999955851, 0.166667900956,   0.0749443520628,
                              0.045550135529,  0.02385839627256, 0.04263528019376};
  double square = a > 0.5 ? (1 - a) / 2 : a * a;
  return std::sqrt(square) * polynomial(square, kTerms);
}

[[gnu::always_inline]] inline float asin(float x) {
  double a = std::abs(x);
  double arc = smallArc(a);
  return withSignOf(a > 0.5 ? pi / 2 - 2 * arc : arc, x);
}

[[gnu::always_inline]] inline float acos(float x) {
  double a = std::abs(x);
  double arc = smallArc(a);
  double angle = a > 0.5 ? 2 * arc : pi / 2 - arc;
  return static_cast<float>(x < 0 ? pi - angle : angle);
}

// The error function

[[gnu::always_inline]] inline float erf(float x) {
  // erf(a) / a in a^2, for `a` up to 4. Beyond that erf rounds to 1.
  constexpr std::array kAbove{1.128379169975,    0.19287895734,      0.05574970250419,
                              0.004226515371766, 0.0004112841801156, 6.791592707563e-06};
  constexpr std::array kBelow{1.0,
                              0.5042679592436,
                              0.1174955583679,
                              0.01629521142958,
                              0.001421220406185,
                              7.256556659663e-05,
                              2.604981021976e-07};
  double a = atMost(std::abs(x), 4.0F);
  return withSignOf(a * polynomial(a * a, kAbove) / polynomial(a * a, kBelow), x);
}

[[gnu::always_inline]] inline double complementOfErf(double x) {
  // erfc(a) e^(a^2), for `a` up to 10.5. Beyond that erfc rounds to 0.
  constexpr std::array kAbove{1.000000006185, 1.241662292625, 0.7350160475444, 0.2308473638543, 0.03313915553709};
  constexpr std::array kBelow{1.0, 2.370042079997, 2.409312197165, 1.331738469217, 0.4091911481023, 0.05873697900111};
  double a = atMost(std::abs(x), 10.5);
  double tail = Exponential(-x * x).value() * polynomial(a, kAbove) / polynomial(a, kBelow);
  return x < 0 ? 2 - tail : tail;
}

[[gnu::always_inline]] inline float erfc(float x) { return static_cast<float>(complementOfErf(x)); }

[[gnu::always_inline]] inline float gelu(float x) {
  return ifAbove(x, -kFloatInfinity, 0.5 * x * complementOfErf(x * (-std::numbers::sqrt2 / 2)));
}

[[gnu::always_inline]] inline double inverseOfErf(double x) {
  // erfinv(x) / x in w, for w up to 4, which the last float below 1 gives.
  constexpr std::array kAbove{0.8862269264747,  -0.6887140163329, 0.9133324811579,    -0.5228202011653, 0.3199237886593,
                              -0.1185195288519, 0.04284114904637, -0.008630939798532, 0.001536601506821};
  constexpr std::array kBelow{1.0,
                              -0.7771303909657,
                              0.7687820764536,
                              -0.3864486845487,
                              0.1464960183703,
                              -0.02180776447947,
                              0.001335977495963,
                              0.000686220682519,
                              3.173274942511e-05};
  double w = std::sqrt(-logarithm(1 - x * x));
  return x * polynomial(w, kAbove) / polynomial(w, kBelow);
}

[[gnu::always_inline]] inline float erfinv(float x) {
  return std::abs(x) < 1 ? static_cast<float>(inverseOfErf(x)) : kLeftOut;
}

[[gnu::always_inline]] inline float ndtri(float p) {
  return p >= 0x1p-25F && p < 1 ? static_cast<float>(std::numbers::sqrt2 * inverseOfErf(2.0 * p - 1)) : kLeftOut;
}

// Remainders

/// Exact, because a quotient below 2^24 has no more bits than a float. An infinite divisor gives 0 * inf, which is NaN.
[[gnu::always_inline]] inline float fmod(float a, float b) {
  double quotient = std::trunc(static_cast<double>(a) / b);
  return std::abs(quotient) < 0x1p24 ? withSignOf(a - quotient * b, a) : kLeftOut;
}

}  // namespace ptec::quick
