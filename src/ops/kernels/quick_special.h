// The gamma and Bessel functions of a float32, in the manner of quick_math.h.
#pragma once

#include "ops/kernels/quick_math.h"

namespace ptec::quick {

/// Stirling's series for x + 6, less the logarithm of the six factors in between.
[[gnu::always_inline]] inline float lgamma(float x) {
  constexpr std::array kStirling{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360};
  constexpr double kLogOfRootOfTwoPi = 0.9189385332046728;
  double shifted = x + 6.0, inverse = 1 / shifted;
  double outerPair = x * (x + 5.0);
  double factors = outerPair * (outerPair + 4) * (outerPair + 6);
  double y = (shifted - 0.5) * logarithm<kFineLogTerms>(shifted) - shifted + kLogOfRootOfTwoPi +
             inverse * polynomial(inverse * inverse, kStirling) - logarithm<kFineLogTerms>(factors);
  // Near the zeros at 1 and 2, too many bits cancel.
  return std::abs(y) > 0x1p-10 ? ifAbove(x, 0, y) : kLeftOut;
}

/// The tables for the orders 0 and 1.
template <size_t N>
using ByOrder = std::array<std::array<double, N>, 2>;

template <int order, bool scaled>
[[gnu::always_inline]] inline float besselI(float x) {
  // I(a) e^-a sqrt(a + 4) (1 + 4 / a)^order in (a - 4) / (a + 4), for any positive `a`.
  static constexpr ByOrder<20> kTerms{{
      {0.5854898407046, -0.3465041342501, 0.3300091531103, -0.3571406312562, 0.3407961611804, -0.181233921841,
       -0.06757281118424, 0.1464339045468, 0.02205940196366, -0.110387843725, -0.02979858023611, 0.08079492767431,
       0.03603966024855, -0.04727581656313, -0.02640131109597, 0.01796900439035, 0.01069416979553, -0.003184366448247,
       -0.00184453249237},
      {1.011167449349,    -1.249420544384,    1.140379465469,   -0.7272047824938,  0.14565854259,
       0.2486722170893,   -0.1661307079485,   -0.1293576854452, 0.1085727174512,   0.118277952462,
       -0.05424225492626, -0.1225545845436,   0.01101291911728, 0.1059354503493,   0.008940606357455,
       -0.06542420308176, -0.007817529678626, 0.02483810880639, 0.001929941892322, -0.0042907963125},
  }};
  double a = std::abs(x), inverse = 1 / (a + 4);
  double y = polynomial((a - 4) * inverse, kTerms[order]) * std::sqrt(inverse) * (order == 0 ? 1 : x * inverse);
  return static_cast<float>(scaled ? y : y * Exponential(a).value());
}

/// The other Bessel functions change here from their ascending series to a table in 1 / x.
constexpr float kEndOfSeries = 2;

template <int order>
class AscendingSeries {
 public:
  /// `sign` is -1 for J and Y, and 1 for K.
  [[gnu::always_inline]] AscendingSeries(double x, double sign) : x_(x), z_(sign * x * x / 4) {}

  [[gnu::always_inline]] double firstKind() const { return polynomial(z_, kPlain) * (order == 0 ? 1 : x_ / 2); }

  /// K, or Y times -pi / 2.
  [[gnu::always_inline]] double secondKind() const {
    double sum = polynomial(z_, kHarmonic) - (logarithm(x_ / 2) + std::numbers::egamma) * polynomial(z_, kPlain);
    return order == 0 ? sum : (1 - 2 * z_ * sum) / x_;
  }

 private:
  static constexpr int kTerms = 9;
  /// 1 / (k! (k + order)!).
  static constexpr auto kPlain = [] {
    std::array<double, kTerms> terms{1};
    for (int k = 1; k < kTerms; ++k) terms[k] = terms[k - 1] / (k * (k + order));
    return terms;
  }();
  /// The same, times the mean of the harmonic numbers k and k + order.
  static constexpr auto kHarmonic = [] {
    std::array<double, kTerms> terms = kPlain;
    double mean = order / 2.0;
    for (int k = 0; k < kTerms; ++k) {
      terms[k] *= mean;
      mean += (1.0 / (k + 1) + 1.0 / (k + 1 + order)) / 2;
    }
    return terms;
  }();

  double x_, z_;
};

template <int order, bool scaled>
[[gnu::always_inline]] inline float besselK(float x) {
  // K(x) e^x sqrt(x).
  static constexpr ByOrder<8> kTerms{{
      {1.253314128191, -0.1566616370889, 0.0879979489105, -0.08943514932113, 0.1173964875169, -0.1451632839017,
       0.1246257603126, -0.05048752759596},
      {1.253314147394, 0.4699898299919, -0.1467283523002, 0.1257704608591, -0.1536110130629, 0.1843977044963,
       -0.1566384041663, 0.06328812381504},
  }};
  double inverse = 1.0 / x;
  double near = AscendingSeries<order>(x, 1).secondKind();
  double scaledFar = polynomial(inverse, kTerms[order]) * std::sqrt(inverse);
  double factor = Exponential(scaled ? x : -x).value();
  if (scaled) return ifAbove(x, 0, x < kEndOfSeries ? near * factor : scaledFar);
  return ifAbove(x, 0, x < kEndOfSeries ? near : scaledFar * factor);
}

/// J with a `phase` of 1/2, and Y with 0, beyond the series. The error is small beside the wave's height, though not
/// beside a value near a zero.
template <int order>
[[gnu::always_inline]] inline double besselWave(double x, double phase) {
  // The length of (J, Y) times sqrt(x), and its angle less x.
  static constexpr ByOrder<9> kLength{{
      {0.7978845683659, -2.594134671263e-06, -0.04972110454862, -0.003203702876849, 0.1175800606108, -0.2077881929859,
       0.1763253400496, -0.06238152319643},
      {0.7978845532975, 2.699415706884e-06, 0.1494435988544, 0.003631829809238, -0.1951523479204, 0.2460329010592,
       -0.06092613681773, -0.1451760262236, 0.1108073455153},
  }};
  static constexpr ByOrder<9> kAngle{{
      {-0.7853981677338, -0.1249988155552, -5.06407228772e-05, 0.06577501766284, -0.0006278132517524, -0.2702145432453,
       0.5934585597681, -0.5957838623542, 0.2434084438121},
      {-2.356194485514, 0.3749989025726, 3.71063744243e-05, -0.164237869281, -0.007581458346236, 0.5059861723217,
       -0.9824484177938, 0.9086205752856, -0.3506011448986},
  }};
  double inverse = 1 / x;
  return polynomial(inverse, kLength[order]) * std::sqrt(inverse) * sine(x + polynomial(inverse, kAngle[order]), phase);
}

template <int order>
[[gnu::always_inline]] inline float besselJ(float x) {
  double near = AscendingSeries<order>(x, -1).firstKind();
  double far = besselWave<order>(std::abs(x), 0.5) * (order == 1 && x < 0 ? -1 : 1);
  return ifReducible(x, std::abs(x) < kEndOfSeries ? near : far);
}

template <int order>
[[gnu::always_inline]] inline float besselY(float x) {
  double near = AscendingSeries<order>(x, -1).secondKind() * (-2 / pi);
  double far = besselWave<order>(x, 0);
  return x > 0 ? ifReducible(x, x < kEndOfSeries ? near : far) : kLeftOut;
}

}  // namespace ptec::quick
