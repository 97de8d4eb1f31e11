// Arithmetic on complex tensors.
#include "compiler/decompose/complex.h"

namespace ptec {

Complex complexProduct(const Complex& a, const Complex& b) {
  if (!b.im) return a.map([&](Val part) { return part * b.re; });
  if (!a.im) return b.map([&](Val part) { return a.re * part; });
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// Dividing by the length twice, rather than by its square, cannot overflow.
Complex complexQuotient(const Complex& a, const Complex& b) {
  if (!b.im) return a.map([&](Val part) { return part / b.re; });
  Val length = b.length();
  // PyTorch divides each part by zero.
  Val isZero = length.eq(0);
  Complex turn{where(isZero, 1, b.re / length), where(isZero, 0, -b.im / length)};
  return complexProduct(a, turn).map([&](Val part) { return part / length; });
}

namespace {

Complex broadcastParts(Val re, Val im) {
  Shape shape = broadcast(re.shape(), im.shape());
  return {re.expand(shape), im.expand(shape)};
}

Complex addScaled(const Complex& a, Complex b, double factor) {
  if (factor != 1) b = b.map([&](Val part) { return part * factor; });
  Val re = a.re + b.re;
  Val im = b.im ? b.im : a.imaginary();
  if (a.im && b.im) im = a.im + b.im;
  return broadcastParts(re, im.to(re.dtype()));
}

template <int sign>
Vals addComplex(Call& c) {
  return addScaled(complexOperand(c), complexOperand(c, "other"), sign * c.number("alpha"));
}

Vals subtractComplexFrom(Call& c) {
  return addScaled(complexOperand(c, "other"), complexOperand(c), -c.number("alpha"));
}

Vals multiplyComplex(Call& c) { return complexProduct(complexOperand(c), complexOperand(c, "other")); }
Vals divideComplex(Call& c) { return complexQuotient(complexOperand(c), complexOperand(c, "other")); }

Vals addComplexQuotient(Call& c) {
  Complex quotient = complexQuotient(complexOperand(c, "tensor1"), complexOperand(c, "tensor2"));
  return addScaled(complexOperand(c), quotient, c.number("value"));
}

Vals complexSign(Call& c) {
  Complex z = complexOperand(c);
  Val length = z.length();
  return z.map([&](Val part) { return where(length.eq(0), 0, part / length); });
}

Vals areComplexClose(Call& c) {
  Complex a = complexOperand(c);
  Complex b = complexOperand(c, "other");
  Val distance = addScaled(a, b, -1).length();
  Val isNear = distance.op("isfinite") & (distance <= c.number("atol") + c.number("rtol") * b.length());
  Val isClose = isNear | (a.re.eq(b.re) & a.imaginary().eq(b.imaginary()));
  auto isNaN = [](const Complex& z) { return z.re.op("isnan") | z.imaginary().op("isnan"); };
  return c.flag("equal_nan") ? isClose | (isNaN(a) & isNaN(b)) : isClose;
}

/// Lengths multiply and angles add. In float64 the sum of many angles keeps enough digits.
template <OpName product, OpName sum>
Vals multiplyAlong(Call& c) {
  Complex z = complexOperand(c);
  Complex wide = z.map([](Val part) { return part.to(DType::F64); });
  auto combine = [&](std::string_view name, Val x) {
    if (!c.has("dim")) return x.op(name);
    return c.has("keepdim") ? x.op(name, c.arg("dim"), c.arg("keepdim")) : x.op(name, c.arg("dim"));
  };
  Complex result = fromPolar(combine(product.text, wide.length()), combine(sum.text, wide.angle()));
  return result.map([&](Val part) { return part.to(c.dtypeOr(z.re.dtype())); });
}

constexpr OpDef kComplex[] = {
    {.schema = "complex::complex(Tensor real, Tensor imag)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return broadcastParts(c["real"], c["imag"]); }},
    {.schema = "complex::polar(Tensor abs, Tensor angle)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return fromPolar(c["abs"], c["angle"]); }},
    {.schema = "complex::chalf(Tensor[] self)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return complexOperand(c).map([](Val part) { return part.to(DType::F16); }); }},
    {.schema = "complex::abs(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).length(); }},
    {.schema = "complex::angle(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).angle(); }},
    {.schema = "complex::sgn(Tensor[] self)" PTEC_COMPLEX, .decompose = complexSign},
    {.schema = "complex::conj_physical(Tensor[] self)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return complexOperand(c).conjugate(); }},
    {.schema = "complex::isreal(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).imaginary().eq(0); }},
    {.schema = "complex::isclose(Tensor[] self, Tensor[] other, float rtol=1e-05, float atol=1e-08, bool "
               "equal_nan=False) -> Tensor",
     .decompose = areComplexClose},
    {.schema = "complex::add.Tensor(Tensor[] self, Tensor[] other, *, Scalar alpha=1)" PTEC_COMPLEX,
     .decompose = addComplex<1>},
    {.schema = "complex::sub.Tensor(Tensor[] self, Tensor[] other, *, Scalar alpha=1)" PTEC_COMPLEX,
     .decompose = addComplex<-1>},
    {.schema = "complex::rsub.Tensor(Tensor[] self, Tensor[] other, *, Scalar alpha=1)" PTEC_COMPLEX,
     .decompose = subtractComplexFrom},
    {.schema = "complex::mul.Tensor(Tensor[] self, Tensor[] other)" PTEC_COMPLEX, .decompose = multiplyComplex},
    {.schema = "complex::div.Tensor(Tensor[] self, Tensor[] other)" PTEC_COMPLEX, .decompose = divideComplex},
    {.schema = "complex::addcdiv(Tensor[] self, Tensor[] tensor1, Tensor[] tensor2, *, Scalar value=1)" PTEC_COMPLEX,
     .decompose = addComplexQuotient},
    {.schema = "complex::prod(Tensor[] self, *, ScalarType? dtype=None)" PTEC_COMPLEX,
     .decompose = multiplyAlong<"prod", "sum">},
    {.schema =
         "complex::prod.dim_int(Tensor[] self, int dim, bool keepdim=False, *, ScalarType? dtype=None)" PTEC_COMPLEX,
     .decompose = multiplyAlong<"prod.dim_int", "sum.dim_IntList">},
    {.schema = "complex::cumprod(Tensor[] self, int dim, *, ScalarType? dtype=None)" PTEC_COMPLEX,
     .decompose = multiplyAlong<"cumprod", "cumsum">},
};

}  // namespace

std::span<const OpDef> complexOps() { return kComplex; }

}  // namespace ptec
