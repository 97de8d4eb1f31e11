// Mathematical functions that follow from others, and the second names of those that have kernels.
#include <numbers>

#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

using std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;

/// Scaled by the longer side, so that the squares cannot overflow.
Vals hypot(Call& c) {
  Val a = c.input().op("abs");
  Val b = c["other"].op("abs");
  Val longer = maximum(a, b);
  Val ratio = minimum(a, b) / longer;
  Val length = where(longer.eq(0), 0, longer * (1 + ratio * ratio).op("sqrt"));
  return where(a.op("isinf") | b.op("isinf"), math::kInfinity, length);
}

Val logAddExp(Val a, Val b, double logOfBase) {
  Val excess = (-(a - b).op("abs") * logOfBase).op("exp").op("log1p") / logOfBase;
  return where(a.op("isinf") & a.eq(b), a, maximum(a, b) + excess);
}

/// 0 where x is 0, unless y is NaN.
template <OpName logarithm>
Vals timesLogarithm(Call& c) {
  Val x = c.input();
  Val y = c["other"];
  return where(x.eq(0) & ~y.op("isnan"), 0, x * y.op(logarithm.text));
}

Val sineOver(Val x) { return where(x.eq(0), 1, x.op("sin") / x); }

Vals angle(Call& c) {
  Val x = c.input();
  return where(x.op("isnan"), x, (x < 0).to(x.dtype()) * pi);
}

Vals entropy(Call& c) { return where(c.input() < 0, -math::kInfinity, -c.input().op("xlogy.Tensor", c.input())); }

Vals logit(Call& c) {
  Val x = c.input();
  if (c.has("eps") && c.number("eps") >= 0) {
    Val low = c["eps"].to(x.dtype());
    Val high = 1 - low;
    x = where(x < low, low, where(x > high, high, x));
  }
  return (x / (1 - x)).op("log");
}

Vals ldexp(Call& c) {
  DType dtype = floatOrDefault(promotedType(c));
  return (c.input().to(DType::F64) * c["other"].to(DType::F64).op("exp2")).to(dtype);
}

/// The logarithm may round up to a whole number, so the mantissa tells whether the exponent is one short.
Vals frexp(Call& c) {
  Val x = c.input().to(DType::F64);
  Val ordinary = x.op("isfinite") & x.ne(0);
  Val exponent = where(ordinary, minimum(x.op("abs").op("log2").op("floor"), 1023), 0);
  Val mantissa = x / exponent.op("exp2");
  Val isShort = ordinary & (mantissa.op("abs") >= 1);
  return {where(isShort, mantissa / 2, mantissa).to(c.self().dtype), (exponent + isShort).to(DType::I32)};
}

Vals multivariateLogGamma(Call& c) {
  Sym p = c.sym("p");
  Val terms = (c.input().unsqueeze(-1) - c.b.arange(p, c.self().dtype) / 2).op("lgamma");
  return terms.sum({-1}) + c.b.full({}, p * (p - 1), c.self().dtype) * (math::log(pi) / 4);
}

constexpr OpDef kSpecial[] = {
    {.schema = "aten::arccos(Tensor self) -> Tensor", .decompose = sameAs<"acos">},
    {.schema = "aten::arccosh(Tensor self) -> Tensor", .decompose = sameAs<"acosh">},
    {.schema = "aten::arcsin(Tensor self) -> Tensor", .decompose = sameAs<"asin">},
    {.schema = "aten::arcsinh(Tensor self) -> Tensor", .decompose = sameAs<"asinh">},
    {.schema = "aten::arctan(Tensor self) -> Tensor", .decompose = sameAs<"atan">},
    {.schema = "aten::arctanh(Tensor self) -> Tensor", .decompose = sameAs<"atanh">},
    {.schema = "aten::arctan2(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"atan2">},
    {.schema = "aten::deg2rad(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return c.input() * (pi / 180); }},
    {.schema = "aten::rad2deg(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return c.input() * (180 / pi); }},
    {.schema = "aten::angle(Tensor self) -> Tensor", .traits = Pointwise, .infer = pointwiseFloat, .decompose = angle},
    {.schema = "aten::hypot", .decompose = hypot},
    {.schema = "aten::sinc(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return sineOver(c.input() * pi); }},
    {.schema = "aten::special_sinc(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return sineOver(c.input() * pi); }},
    {.schema = "aten::special_spherical_bessel_j0(Tensor x) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return where(c.input().op("isinf"), 0, sineOver(c.input())); }},

    {.schema = "aten::exp2", .decompose = [](Call& c) -> Vals { return c.b.op("pow.Tensor_Tensor", 2, c.input()); }},
    {.schema = "aten::special_exp2(Tensor self) -> Tensor", .decompose = sameAs<"exp2">},
    {.schema = "aten::special_expm1(Tensor self) -> Tensor", .decompose = sameAs<"expm1">},
    {.schema = "aten::special_log1p(Tensor self) -> Tensor", .decompose = sameAs<"log1p">},
    {.schema = "aten::special_expit(Tensor self) -> Tensor", .decompose = sameAs<"sigmoid">},
    {.schema = "aten::logit", .decompose = logit},
    {.schema = "aten::special_logit(Tensor self, float? eps=None) -> Tensor", .decompose = sameAs<"logit">},
    {.schema = "aten::logaddexp(Tensor self, Tensor other) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return logAddExp(c.input(), c["other"], 1); }},
    {.schema = "aten::logaddexp2(Tensor self, Tensor other) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return logAddExp(c.input(), c["other"], ln2); }},
    {.schema = "aten::xlogy.Tensor(Tensor self, Tensor other) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = timesLogarithm<"log">},
    {.schema = "aten::xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor", .decompose = sameAs<"xlogy.Tensor">},
    {.schema = "aten::xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"xlogy.Tensor">},
    {.schema = "aten::special_xlogy(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"xlogy.Tensor">},
    {.schema = "aten::special_xlog1py(Tensor self, Tensor other) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = timesLogarithm<"log1p">},
    {.schema = "aten::special_entr(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = entropy},
    {.schema = "aten::ldexp.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = ldexp},
    {.schema = "aten::frexp.Tensor(Tensor self) -> (Tensor, Tensor)", .decompose = frexp},

    {.schema = "aten::special_erf(Tensor self) -> Tensor", .decompose = sameAs<"erf">},
    {.schema = "aten::special_erfc(Tensor self) -> Tensor", .traits = NotStock, .decompose = sameAs<"erfc">},
    {.schema = "aten::special_erfinv(Tensor self) -> Tensor", .traits = NotStock, .decompose = sameAs<"erfinv">},
    {.schema = "aten::special_ndtr(Tensor self) -> Tensor",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .decompose = [](Call& c) -> Vals { return (1 + (c.input() / sqrt2).op("erf")) * 0.5; }},
    {.schema = "aten::special_gammaln(Tensor self) -> Tensor", .traits = NotStock, .decompose = sameAs<"lgamma">},
    {.schema = "aten::mvlgamma(Tensor self, int p) -> Tensor",
     .traits = Pointwise | NotStock,
     .infer = pointwiseFloat,
     .decompose = multivariateLogGamma},
    {.schema = "aten::special_multigammaln(Tensor self, int p) -> Tensor",
     .traits = Pointwise | NotStock,
     .infer = pointwiseFloat,
     .decompose = multivariateLogGamma},
    {.schema = "aten::digamma(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return c.b.op("polygamma", 0, c.input()); }},
    {.schema = "aten::special_digamma(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return c.b.op("polygamma", 0, c.input()); }},
    {.schema = "aten::special_psi(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return c.b.op("polygamma", 0, c.input()); }},
    {.schema = "aten::special_polygamma(int n, Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = sameAs<"polygamma">},
    {.schema = "aten::special_gammainc(Tensor self, Tensor other) -> Tensor",
     .traits = NotStock,
     .decompose = sameAs<"igamma">},
    {.schema = "aten::special_gammaincc(Tensor self, Tensor other) -> Tensor",
     .traits = NotStock,
     .decompose = sameAs<"igammac">},
    {.schema = "aten::special_i0(Tensor self) -> Tensor", .traits = NotStock, .decompose = sameAs<"i0">},
    {.schema = "aten::special_modified_bessel_i0(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = sameAs<"i0">},
    {.schema = "aten::special_modified_bessel_i1(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = sameAs<"special_i1">},
};

}  // namespace

std::span<const OpDef> specialOps() { return kSpecial; }

}  // namespace ptec
