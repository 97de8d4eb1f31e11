// Arithmetic on complex tensors.
#include "compiler/decompose/complex.h"

namespace ptec {
namespace {

Complex complexProduct(const Complex& a, const Complex& b, std::string_view multiply) {
  if (!b.im) return a.map([&](Val part) { return part.op(multiply, b.re); });
  if (!a.im) return b.map([&](Val part) { return a.re.op(multiply, part); });
  return {a.re.op(multiply, b.re) - a.im.op(multiply, b.im), a.re.op(multiply, b.im) + a.im.op(multiply, b.re)};
}

Complex broadcastParts(Val re, Val im) {
  Shape shape = broadcast(re.shape(), im.shape());
  return {re.expand(shape), im.expand(shape)};
}

Complex polar(Val length, Val angle) { return {length * angle.op("cos"), length * angle.op("sin")}; }

template <int sign>
Vals addComplex(Call& c) {
  Complex a = complexOperand(c);
  Complex b = complexOperand(c, "other");
  double factor = sign * c.number("alpha");
  if (factor != 1) b = b.map([&](Val part) { return part * factor; });
  Val re = a.re + b.re;
  Val im = b.im ? b.im : a.imaginary();
  if (a.im && b.im) im = a.im + b.im;
  return broadcastParts(re, im.to(re.dtype()));
}

Vals multiplyComplex(Call& c) { return complexProduct(complexOperand(c), complexOperand(c, "other"), "mul.Tensor"); }
Vals matmulComplex(Call& c) {
  return complexProduct(complexOperand(c), complexOperand(c, c.op().params[1].name), "matmul");
}

/// Dividing by the length twice, rather than by its square, cannot overflow.
Vals divideComplex(Call& c) {
  Complex a = complexOperand(c);
  Complex b = complexOperand(c, "other");
  if (!b.im) return a.map([&](Val part) { return part / b.re; });
  Val length = b.re.op("hypot", b.im);
  return complexProduct(a, {b.re / length, -b.im / length}, "mul.Tensor").map([&](Val part) { return part / length; });
}

Vals conjugate(Call& c) {
  Complex z = complexOperand(c);
  return {z.re, -z.imaginary()};
}

Vals magnitude(Call& c) {
  Complex z = complexOperand(c);
  return z.re.op("hypot", z.imaginary());
}

Vals phase(Call& c) {
  Complex z = complexOperand(c);
  return z.imaginary().op("atan2", z.re);
}

Vals exponential(Call& c) {
  Complex z = complexOperand(c);
  return polar(z.re.op("exp"), z.imaginary());
}

Vals fromPairs(Call& c) {
  sameSize(c.self().size(-1), 2, "the parts of a complex number");
  return {c.input().select(-1, 0), c.input().select(-1, 1)};
}

Vals padComplex(Call& c) {
  Complex z = complexOperand(c);
  return {z.re.op("constant_pad_nd", c.arg("pad"), c.arg("value")), z.imaginary().op("constant_pad_nd", c.arg("pad"))};
}

#define PTEC_COMPLEX " -> (Tensor, Tensor)"

constexpr OpDef kComplex[] = {
    {.schema = "complex::complex(Tensor real, Tensor imag)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return broadcastParts(c["real"], c["imag"]); }},
    {.schema = "complex::polar(Tensor abs, Tensor angle)" PTEC_COMPLEX,
     .decompose = [](Call& c) -> Vals { return polar(c["abs"], c["angle"]); }},
    {.schema = "complex::view_as_complex(Tensor self)" PTEC_COMPLEX, .decompose = fromPairs},
    {.schema = "complex::view_as_real(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).interleaved(); }},
    {.schema = "complex::real(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).re; }},
    {.schema = "complex::imag(Tensor[] self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return complexOperand(c).imaginary(); }},
    {.schema = "complex::abs(Tensor[] self) -> Tensor", .decompose = magnitude},
    {.schema = "complex::angle(Tensor[] self) -> Tensor", .decompose = phase},
    {.schema = "complex::conj(Tensor[] self)" PTEC_COMPLEX, .decompose = conjugate},
    {.schema = "complex::_conj(Tensor[] self)" PTEC_COMPLEX, .decompose = conjugate},
    {.schema = "complex::conj_physical(Tensor[] self)" PTEC_COMPLEX, .decompose = conjugate},
    {.schema = "complex::_conj_physical(Tensor[] self)" PTEC_COMPLEX, .decompose = conjugate},
    {.schema = "complex::exp(Tensor[] self)" PTEC_COMPLEX, .decompose = exponential},
    {.schema = "complex::add.Tensor(Tensor[] self, Tensor[] other, *, Scalar alpha=1)" PTEC_COMPLEX,
     .decompose = addComplex<1>},
    {.schema = "complex::sub.Tensor(Tensor[] self, Tensor[] other, *, Scalar alpha=1)" PTEC_COMPLEX,
     .decompose = addComplex<-1>},
    {.schema = "complex::mul.Tensor(Tensor[] self, Tensor[] other)" PTEC_COMPLEX, .decompose = multiplyComplex},
    {.schema = "complex::div.Tensor(Tensor[] self, Tensor[] other)" PTEC_COMPLEX, .decompose = divideComplex},
    {.schema = "complex::matmul(Tensor[] self, Tensor[] other)" PTEC_COMPLEX, .decompose = matmulComplex},
    {.schema = "complex::mm(Tensor[] self, Tensor[] mat2)" PTEC_COMPLEX, .decompose = matmulComplex},
    {.schema = "complex::bmm(Tensor[] self, Tensor[] mat2)" PTEC_COMPLEX, .decompose = matmulComplex},
    {.schema = "complex::constant_pad_nd(Tensor[] self, SymInt[] pad, Scalar value=0)" PTEC_COMPLEX,
     .decompose = padComplex},
};

}  // namespace

std::span<const OpDef> complexOps() { return kComplex; }

}  // namespace ptec
