// Elementary functions of complex tensors. On a branch cut, the sign of a zero chooses the side, as in C.
#include <numbers>

#include "compiler/decompose/complex.h"

namespace ptec {
namespace complex_math {
namespace {

Complex scaled(const Complex& z, double factor) {
  return z.map([&](Val part) { return part * factor; });
}

Complex negated(const Complex& z) { return {-z.re, -z.im}; }
Complex shifted(const Complex& z, double offset) { return {z.re + offset, z.im}; }
Complex timesI(const Complex& z) { return {-z.im, z.re}; }
Complex overI(const Complex& z) { return {z.im, -z.re}; }

Complex square(const Complex& z) { return complexProduct(z, z); }
Complex reciprocal(const Complex& z) { return complexQuotient({z.re.builder().full({}, 1, z.re.dtype())}, z); }

/// The larger part comes from a sum that cannot cancel, and the smaller from the larger.
Complex sqrt(const Complex& z) {
  Val larger = (0.5 * z.re.op("abs") + 0.5 * z.length()).op("sqrt");
  Val smaller = where(larger.eq(0), 0, 0.5 * z.im.op("abs") / larger);
  Val isLeft = z.re < 0;
  return {where(isLeft, smaller, larger), where(isLeft, larger, smaller).op("copysign.Tensor", z.im)};
}

Complex rsqrt(const Complex& z) { return reciprocal(sqrt(z)); }

Complex exp(const Complex& z) { return fromPolar(z.re.op("exp"), z.imaginary()); }
Complex exp2(const Complex& z) { return fromPolar(z.re.op("exp2"), z.im * std::numbers::ln2); }

Complex expm1(const Complex& z) {
  Val halfSine = (0.5 * z.im).op("sin");
  return {z.re.op("expm1") * z.im.op("cos") - 2 * halfSine * halfSine, z.re.op("exp") * z.im.op("sin")};
}

Complex sigmoid(const Complex& z) {
  // The exponential that cannot overflow serves both 1 / (1 + e^-z) and e^z / (1 + e^z).
  Val isLeft = z.re < 0;
  Complex small = exp(z.map([&](Val part) { return where(isLeft, part, -part); }));
  return complexQuotient({where(isLeft, small.re, 1), where(isLeft, small.im, 0)}, shifted(small, 1));
}

Complex log(const Complex& z) { return {z.length().op("log"), z.angle()}; }
Complex log2(const Complex& z) { return scaled(log(z), std::numbers::log2e); }
Complex log10(const Complex& z) { return scaled(log(z), std::numbers::log10e); }

Complex log1p(const Complex& z) {
  Complex plain = log(shifted(z, 1));
  Val nearZero = 0.5 * (z.re * (z.re + 2) + z.im * z.im).op("log1p");
  return {where(z.length() < 0.5, nearZero, plain.re), plain.im};
}

Complex sinh(const Complex& z) { return {z.re.op("sinh") * z.im.op("cos"), z.re.op("cosh") * z.im.op("sin")}; }
Complex cosh(const Complex& z) { return {z.re.op("cosh") * z.im.op("cos"), z.re.op("sinh") * z.im.op("sin")}; }

/// By the addition theorem, in a form that stays finite where cosh does not.
Complex tanh(const Complex& z) {
  Val along = z.re.op("tanh");
  Val across = z.im.op("tan");
  Val divisor = 1 + (along * across).op("square");
  return {along * (1 + across * across) / divisor, across / z.re.op("cosh").op("square") / divisor};
}

// These three are made of two roots, whose cuts lie where the function's own do.
Complex asin(const Complex& z) {
  Complex a = sqrt(shifted(negated(z), 1));
  Complex b = sqrt(shifted(z, 1));
  return {z.re.op("atan2", a.re * b.re - a.im * b.im), (a.re * b.im - a.im * b.re).op("asinh")};
}

Complex acos(const Complex& z) {
  Complex a = sqrt(shifted(negated(z), 1));
  Complex b = sqrt(shifted(z, 1));
  return {2 * a.re.op("atan2", b.re), (a.im * b.re - a.re * b.im).op("asinh")};
}

Complex acosh(const Complex& z) {
  Complex a = sqrt(shifted(z, -1));
  Complex b = sqrt(shifted(z, 1));
  return {(a.re * b.re + a.im * b.im).op("asinh"), 2 * a.im.op("atan2", b.re)};
}

Complex atanh(const Complex& z) {
  Complex above = log1p(z);
  Complex below = log1p(negated(z));
  return scaled({above.re - below.re, above.im - below.im}, 0.5);
}

Complex sin(const Complex& z) { return overI(sinh(timesI(z))); }
Complex cos(const Complex& z) { return cosh(timesI(z)); }
Complex tan(const Complex& z) { return overI(tanh(timesI(z))); }
Complex asinh(const Complex& z) { return overI(asin(timesI(z))); }
Complex atan(const Complex& z) { return overI(atanh(timesI(z))); }

Complex sinc(const Complex& z) {
  Complex angle = scaled(z, std::numbers::pi);
  Complex ratio = complexQuotient(sin(angle), angle);
  Val isZero = z.re.eq(0) & z.im.eq(0);
  return {where(isZero, 1, ratio.re), where(isZero, 0, ratio.im)};
}

Complex wholePower(const Complex& z, int exponent) {
  if (exponent < 0) return reciprocal(wholePower(z, -exponent));
  if (exponent <= 1) return exponent == 1 ? z : Complex{filledLike(z.re, 1)};
  Complex even = square(wholePower(z, exponent / 2));
  return exponent % 2 == 0 ? even : complexProduct(even, z);
}

Vals power(Call& c) {
  constexpr double kLargestWholePower = 64;
  Complex base = complexOperand(c);
  Complex exponent = complexOperand(c, "exponent");
  const ConstantPtr& constant = exponent.re.value()->constant;
  if (base.im && !exponent.im && constant && exponent.re.rank() == 0) {
    double known = *constant->number();
    if (known == 0.5) return sqrt(base);
    if (std::abs(known) <= kLargestWholePower && known == std::trunc(known))
      return wholePower(base, static_cast<int>(known));
  }
  Complex general = exp(complexProduct(log(base), exponent));
  Val vanishes = base.length().eq(0) & (exponent.re > 0);
  return general.map([&](Val part) { return where(vanishes, 0, part); });
}

template <Complex (*function)(const Complex&)>
Vals ofSelf(Call& c) {
  Complex z = complexOperand(c);
  return function({z.re, z.imaginary()});
}

#define PTEC_FUNCTION(name) {.schema = "complex::" #name "(Tensor[] self)" PTEC_COMPLEX, .decompose = ofSelf<name>}

constexpr OpDef kFunctions[] = {
    PTEC_FUNCTION(acos),
    PTEC_FUNCTION(acosh),
    PTEC_FUNCTION(asin),
    PTEC_FUNCTION(asinh),
    PTEC_FUNCTION(atan),
    PTEC_FUNCTION(atanh),
    PTEC_FUNCTION(cos),
    PTEC_FUNCTION(cosh),
    PTEC_FUNCTION(exp),
    PTEC_FUNCTION(exp2),
    PTEC_FUNCTION(expm1),
    PTEC_FUNCTION(log),
    PTEC_FUNCTION(log10),
    PTEC_FUNCTION(log1p),
    PTEC_FUNCTION(log2),
    PTEC_FUNCTION(reciprocal),
    PTEC_FUNCTION(rsqrt),
    PTEC_FUNCTION(sigmoid),
    PTEC_FUNCTION(sin),
    PTEC_FUNCTION(sinc),
    PTEC_FUNCTION(sinh),
    PTEC_FUNCTION(sqrt),
    PTEC_FUNCTION(square),
    PTEC_FUNCTION(tan),
    PTEC_FUNCTION(tanh),
    {.schema = "complex::pow.Tensor_Tensor(Tensor[] self, Tensor[] exponent)" PTEC_COMPLEX, .decompose = power},
};

#undef PTEC_FUNCTION

}  // namespace
}  // namespace complex_math

std::span<const OpDef> complexFunctionOps() { return complex_math::kFunctions; }

}  // namespace ptec
