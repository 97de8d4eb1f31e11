// Special functions of real numbers, with PyTorch's values at poles and outside their domains.
// They favour short code over speed: series, continued fractions and Newton's method rather than fitted tables.
#pragma once

namespace ptec::math {

/// exp(x^2) * erfc(x)
double erfcx(double x);
double erfinv(double y);
/// The logarithm and the inverse of the standard normal distribution function.
double logNdtr(double x);
double ndtri(double p);

double digamma(double x);
double trigamma(double x);
/// Hurwitz's: the sum of (q + k)^-s over k.
double zeta(double s, double q);
/// The regularised incomplete gamma function: P(a, x), or Q(a, x) if `upper`.
double incompleteGamma(double a, double x, bool upper);

/// The modified Bessel functions: exp(-|x|) * I(x) and exp(x) * K(x), of order 0 or 1.
double scaledBesselI(int order, double x);
double scaledBesselK(int order, double x);
double airyAi(double x);

}  // namespace ptec::math
