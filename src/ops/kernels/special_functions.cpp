#include "ops/kernels/special_functions.h"

#include <array>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/math.h"
#include "support/vectorized.h"

namespace ptec::math {
namespace {

using std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2, std::numbers::sqrt3;

constexpr double kEpsilon = 0x1p-53;
/// The Bernoulli numbers B2, B4, B6 and so on.
constexpr std::array kBernoulli{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
/// Keeps a series short for any argument. Only igamma with a above 1e10 needs more.
constexpr int kMaxTerms = 1 << 20;

/// Solves erfc(x) = q for q in (0, 1], by Newton's method on the logarithm, which is concave.
double inverseErfc(double q) {
  double x = std::sqrt(-log(q));
  for (int i = 0; i < 8; ++i) x += (log(erfcx(x)) - x * x - log(q)) * erfcx(x) / (2 * inv_sqrtpi);
  return x;
}

/// exp(x) * K(x) is the integral of exp(x - x cosh t) cosh(order t) over t > 0. With u^2 = x cosh t - x its weight is
/// a Gaussian, on which the trapezoid rule reaches full precision in a few fixed steps, given an x of about 2 or more.
/// `coshOfOrder` takes u^2 / x.
template <class F>
double integrateForBesselK(double x, F coshOfOrder) {
  constexpr int kNodes = 20;
  constexpr double kStep = 0.32;
  static const std::array<double, kNodes> kWeights = [] {
    std::array<double, kNodes> weights{kStep};
    for (int k = 1; k < kNodes; ++k) weights[k] = 2 * kStep * exp(-(k * kStep) * (k * kStep));
    return weights;
  }();
  std::array<double, kNodes> terms;
  vectorized([=, y = terms.data(), weights = kWeights.data(), inverse = 1 / x] {
    for (int k = 0; k < kNodes; ++k) {
      double squareOverX = (k * kStep) * (k * kStep) * inverse;
      y[k] = weights[k] * coshOfOrder(squareOverX) / std::sqrt(2 + squareOverX);
    }
  });
  return std::accumulate(terms.rbegin(), terms.rend(), 0.0) / std::sqrt(x);
}

/// The ascending series, whose terms hardly cancel up to an x of 2.
double besselKNearZero(int order, double x) {
  constexpr int kTerms = 13;
  static constexpr auto kInverses = [] {
    std::array<double, kTerms + 2> inverses{};
    for (int k = 1; k < kTerms + 2; ++k) inverses[k] = 1.0 / k;
    return inverses;
  }();
  // Each term is weighed by the mean of digamma(k + 1) and digamma(k + order + 1), less the logarithm.
  double weight = order / 2.0 - std::numbers::egamma - (log(x) - std::numbers::ln2);
  double term = 1, sum = weight;
  for (int k = 1; k <= kTerms; ++k) {
    term *= x * x / 4 * (kInverses[k] * kInverses[k + order]);
    weight += (kInverses[k] + kInverses[k + order]) / 2;
    sum += term * weight;
  }
  return order == 0 ? sum : 1 / x - x / 2 * sum;
}

}  // namespace

double erfcx(double x) {
  if (!(x > 10)) return exp(x * x) * erfc(x);
  double denominator = x;  // Laplace's continued fraction.
  for (int k = 16; k > 0; --k) denominator = x + k / (2 * denominator);
  return inv_sqrtpi / denominator;
}

double erfinv(double y) {
  if (!(std::abs(y) < 1)) return std::abs(y) == 1 ? y * kInfinity : kNaN;
  if (std::abs(y) > 0.5) return std::copysign(inverseErfc(1 - std::abs(y)), y);
  double x = 0;
  for (int i = 0; i < 6; ++i) x -= (erf(x) - y) * exp(x * x) / (2 * inv_sqrtpi);
  return std::copysign(x, y);
}

double logNdtr(double x) {
  double t = x / sqrt2;
  return x < -1 ? log(erfcx(-t) / 2) - t * t : log1p(-erfc(t) / 2);
}

double ndtri(double p) {
  if (p > 0 && p < 0.25) return -sqrt2 * inverseErfc(2 * p);
  return p < 0 ? kNaN : sqrt2 * erfinv(2 * p - 1);
}

double digamma(double x) {
  if (x == 0) return -std::copysign(kInfinity, x);
  if (x < 0) return x == std::trunc(x) ? kNaN : digamma(1 - x) - pi / tan(pi * (x - std::trunc(x)));
  double sum = 0, power = 1;
  while (x < 10) {
    sum -= 1 / x;
    x += 1;
  }
  for (size_t k = 0; k < kBernoulli.size(); ++k) {
    power *= 1 / (x * x);
    sum -= power * (kBernoulli[k] / static_cast<double>(2 * k + 2));
  }
  return sum + log(x) - 0.5 / x;
}

double trigamma(double x) {
  if (x < 0.5) {
    double sine = sin(pi * x);
    return pi * pi / (sine * sine) - trigamma(1 - x);
  }
  double sum = 0;
  while (x < 12) {
    sum += 1 / (x * x);
    x += 1;
  }
  double power = 1 / x;
  sum += power + 0.5 / (x * x);
  for (double bernoulli : kBernoulli) {
    power *= 1 / (x * x);
    sum += bernoulli * power;
  }
  return sum;
}

/// The first terms are added one by one, and the rest by the Euler-Maclaurin formula.
double zeta(double s, double q) {
  if (s <= 1) return s == 1 ? kInfinity : kNaN;
  if (q <= 0 && q == std::floor(q)) return kInfinity;
  if ((q <= 0 && s != std::floor(s)) || q < -kMaxTerms) return kNaN;
  double sum = 0;
  for (int k = 0; k < 20 || q < 20; ++k) {
    sum += pow(q, -s);
    q += 1;
  }
  double term = pow(q, -s);
  sum += pow(q, 1 - s) / (s - 1) + term / 2;
  if (term == 0) return sum;
  term *= s / (2 * q);
  for (size_t k = 0; k < kBernoulli.size(); ++k) {
    auto n = static_cast<double>(2 * k);
    sum += kBernoulli[k] * term;
    term *= (s + n + 1) * (s + n + 2) / ((n + 3) * (n + 4) * q * q);
  }
  return sum;
}

double incompleteGamma(double a, double x, bool upper) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || std::isinf(a)))) return kNaN;
  if (a == 0 || std::isinf(x)) return upper ? 0 : 1;
  if (x == 0 || std::isinf(a)) return upper ? 1 : 0;
  double scale = exp(a * log(x) - x - lgamma(a));
  if (x < a + 1) {
    double term = 1 / a, sum = term;
    for (int k = 1; k < kMaxTerms && term > sum * kEpsilon; ++k) {
      term *= x / (a + k);
      sum += term;
    }
    return upper ? 1 - scale * sum : scale * sum;
  }
  double denominator = x;  // Legendre's continued fraction, from its tail.
  for (auto k = static_cast<int>(std::min<double>(100 + 10 * std::sqrt(a), kMaxTerms)); k > 0; --k)
    denominator = x + (k - a) / (1 + k / denominator);
  return upper ? scale / denominator : 1 - scale / denominator;
}

double scaledBesselI(int order, double x) {
  double size = std::abs(x);
  double term = 1, sum = 1;
  if (size < 25) {
    for (int k = 1; term > sum * kEpsilon; ++k) {
      term *= size * size / (4 * k * (k + order));
      sum += term;
    }
    return sum * exp(-size) * (order == 0 ? 1 : x / 2);
  }
  for (int k = 1; k < 30; ++k) {
    term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    sum += term;
  }
  return std::copysign(sum / std::sqrt(2 * pi * size), order == 0 ? 1 : x);
}

double scaledBesselK(int order, double x) {
  if (!(x > 0)) return x == 0 ? kInfinity : kNaN;
  if (x <= 2) return besselKNearZero(order, x) * exp(x);
  // cosh t is 1 + u^2 / x.
  return integrateForBesselK(x, [=](double squareOverX) { return 1 + order * squareOverX; });
}

/// Maclaurin's series near zero. Where its terms would cancel, a Bessel function or an asymptotic series takes over.
double airyAi(double x) {
  if (!std::isfinite(x)) return kNaN;
  double root = std::sqrt(std::abs(x));
  double phase = 2 * root * root * root / 3;
  if (x > 2) {
    // Newton's method on cosh t = 4 c^3 - 3 c, from above.
    auto coshOfThird = [](double squareOverX) {
      double c = std::min(1 + squareOverX / 9, 2.0);
      for (int i = 0; i < 6; ++i) c = (8 * c * c * c + 1 + squareOverX) / (12 * c * c - 3);
      return c;
    };
    return root / (sqrt3 * pi) * exp(-phase) * integrateForBesselK(phase, coshOfThird);
  }
  double sum = 0;
  if (x < -7) {
    double term = inv_sqrtpi / std::sqrt(root);
    double inPhase = cos(phase - pi / 4), inQuadrature = sin(phase - pi / 4);
    for (int k = 1; k < 25; ++k) {
      sum += term * inPhase;
      term *= (6 * k - 5) * (6 * k - 1) / (72 * k * phase);
      inPhase = std::exchange(inQuadrature, -inPhase);
    }
    return sum;
  }
  constexpr double kValueAtZero = 0.3550280538878172, kSlopeAtZero = -0.2588194037928068;
  double fromValue = kValueAtZero, fromSlope = kSlopeAtZero * x;
  for (int power = 3; power < 120; power += 3) {
    sum += fromValue + fromSlope;
    fromValue *= x * x * x / (power * (power - 1));
    fromSlope *= x * x * x / (power * (power + 1));
  }
  return sum;
}

}  // namespace ptec::math
