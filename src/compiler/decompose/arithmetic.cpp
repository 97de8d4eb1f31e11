// Arithmetic. Operators on a number become those on two tensors, so that passes and backends meet one form of each.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Vals addOrSubtract(Call& c) { return keepWith(c, {c.input(), scaledBy(c, c["other"], "alpha")}); }
Vals subtractFrom(Call& c) { return c.b.op("sub.Tensor", c.arg("other"), c.input(), c.arg("alpha")); }

std::optional<double> constantNumber(Val x) {
  return x.value()->constant ? x.value()->constant->number() : std::nullopt;
}

/// The stock kernel floors 0 / 0 to inf.
Vals divideRounding(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  if (!c.has("rounding_mode")) return a / b;
  if (c.string("rounding_mode") != "floor" || !isFloat(a.dtype()) || constantNumber(b).value_or(0) != 0)
    return c.keep();
  return where(b.eq(0), a / b, c.keep()[0]);
}

/// The stock kernel rounds integers to float64.
Vals fmod(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  if (isFloat(a.dtype())) return c.keep();
  return a - a.op("div.Tensor_mode", b, "trunc") * b;
}

/// The stock kernel is right only in float32: it rounds float64 to that, and gives integers the dividend's sign.
Vals remainder(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  if (a.dtype() == DType::F32) return c.keep();
  if (!isFloat(a.dtype())) return a - a.op("floor_divide", b) * b;
  Val rest = a.op("fmod.Tensor", b);
  return where(rest.ne(0) & (rest < 0).ne(b < 0), rest + b, rest);
}

/// By repeated squaring, which is exact for integers.
Val wholePower(Val base, int64_t exponent) {
  if (exponent < 2) return exponent == 0 ? filledLike(base, 1) : base;
  Val even = wholePower(base * base, exponent / 2);
  return exponent % 2 == 0 ? even : even * base;
}

/// The special cases are PyTorch's own, and differ from `pow` at -0 and -inf.
Vals powerOfNumber(Call& c) {
  Val x = c.input();
  std::optional<double> exponent = knownNumber(c, "exponent");
  if (!exponent) return x.op("pow.Tensor_Tensor", c["exponent"]);
  if (!isFloat(x.dtype())) {
    check(*exponent >= 0, "integers cannot be raised to a negative power");
    return wholePower(x, c.arg("exponent").is<Sym>() ? c.integer("exponent") : static_cast<int64_t>(*exponent));
  }
  for (int whole : {0, 1, 2, 3}) {
    if (*exponent == whole) return wholePower(x, whole);
  }
  if (*exponent == -1 || *exponent == -2) return 1 / wholePower(x, static_cast<int64_t>(-*exponent));
  if (*exponent == 0.5 || *exponent == -0.5) return x.op(*exponent > 0 ? "sqrt" : "rsqrt");
  return c.keep();
}

/// The stock kernel raises integers in floating point, so here the exponent is taken bit by bit.
Vals power(Call& c) {
  Val base = c.input();
  Val exponent = c["exponent"];
  if (isFloat(base.dtype()) || (base.value()->constant && exponent.value()->constant)) return c.keep();
  Val result = where((exponent < 0) & base.op("abs").ne(1), 0, filledLike(base, 1));
  for (size_t bit = 0; bit < 8 * elementSize(base.dtype()); ++bit) {
    Val hasBit = exponent.op("bitwise_and.Tensor", uint64_t{1} << bit);
    result = where(hasBit, result * base, result);
    base = base * base;
  }
  return result;
}

Vals floatPower(Call& c) { return c.input().to(DType::F64).op("pow.Tensor_Tensor", c["exponent"].to(DType::F64)); }

/// Interpolates from the nearer end, so that weights of 0 and 1 give the ends exactly.
Vals lerp(Call& c) {
  Val start = c.input();
  Val end = c["end"];
  Val weight = c["weight"].to(start.dtype());
  Val span = end - start;
  Val fromStart = start + weight * span;
  Val fromEnd = end - span * (1 - weight);
  if (std::optional<double> known = knownNumber(c, "weight"))
    return *known > -0.5 && *known < 0.5 ? fromStart : fromEnd;
  return where(weight.op("abs") < 0.5, fromStart, fromEnd);
}

Vals clamp(Call& c) {
  bool isKnown = (!c.has("min") || knownNumber(c, "min")) && (!c.has("max") || knownNumber(c, "max"));
  return isKnown && isFloat(c.self().dtype) ? c.keep() : c.forward("clamp.Tensor");
}

Vals clampBetweenTensors(Call& c) {
  check(c.has("min") || c.has("max"), "clamp needs a minimum or a maximum");
  Val raised = c.has("min") ? maximum(c.input(), c["min"]) : c.input();
  return c.has("max") ? minimum(raised, c["max"]) : raised;
}

template <OpName extreme>
Vals ignoringNaN(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  Val result = a.op(extreme.text, b);
  if (!isFloat(a.dtype())) return result;
  return where(a.op("isnan"), b, where(b.op("isnan"), a, result));
}

/// The stock kernel gives NaN for NaN, where PyTorch gives 0.
Vals sign(Call& c) {
  Val x = c.input();
  if (x.dtype() == DType::Bool) return x;
  return (x > 0).to(x.dtype()) - (x < 0).to(x.dtype());
}

Vals copysign(Call& c) {
  Val magnitude = c.input().op("abs");
  return where(c["other"].op("signbit"), -magnitude, magnitude);
}

Vals roundUnlessWhole(Call& c) { return isFloat(c.self().dtype) ? c.keep() : c.input(); }

Vals roundToDecimals(Call& c) {
  if (!isFloat(c.self().dtype)) return c.input();
  int64_t decimals = c.integer("decimals");
  Val scale = c.b.full({}, 10, DType::F64).op("pow.Tensor_Scalar", std::abs(decimals)).to(c.self().dtype);
  if (decimals >= 0) return (c.input() * scale).op("round") / scale;
  return (c.input() / scale).op("round") * scale;
}

constexpr OpDef kArithmetic[] = {
    {.schema = "aten::add.Tensor", .decompose = addOrSubtract},
    {.schema = "aten::sub.Tensor", .decompose = addOrSubtract},
    {.schema = "aten::add.Scalar", .decompose = sameAs<"add.Tensor">},
    {.schema = "aten::sub.Scalar", .decompose = sameAs<"sub.Tensor">},
    {.schema = "aten::subtract.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
     .decompose = sameAs<"sub.Tensor">},
    {.schema = "aten::subtract.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     .decompose = sameAs<"sub.Tensor">},
    {.schema = "aten::rsub.Scalar", .decompose = subtractFrom},
    {.schema = "aten::rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", .decompose = subtractFrom},
    {.schema = "aten::mul.Scalar", .decompose = sameAs<"mul.Tensor">},
    {.schema = "aten::multiply.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"mul.Tensor">},
    {.schema = "aten::multiply.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"mul.Tensor">},
    {.schema = "aten::div.Scalar", .decompose = sameAs<"div.Tensor">},
    {.schema = "aten::divide.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"div.Tensor">},
    {.schema = "aten::divide.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"div.Tensor">},
    {.schema = "aten::true_divide.Tensor(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"div.Tensor">},
    {.schema = "aten::true_divide.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"div.Tensor">},
    {.schema = "aten::div.Tensor_mode", .decompose = divideRounding},
    {.schema = "aten::div.Scalar_mode", .decompose = sameAs<"div.Tensor_mode">},
    {.schema = "aten::divide.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
     .decompose = sameAs<"div.Tensor_mode">},
    {.schema = "aten::divide.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor",
     .decompose = sameAs<"div.Tensor_mode">},
    {.schema = "aten::floor_divide",
     .decompose = [](Call& c) -> Vals { return c.input().op("div.Tensor_mode", c.arg("other"), "floor"); }},
    {.schema = "aten::floor_divide.Scalar(Tensor self, Scalar other) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("div.Tensor_mode", c.arg("other"), "floor"); }},
    {.schema = "aten::remainder.Tensor", .decompose = remainder},
    {.schema = "aten::remainder.Scalar", .decompose = sameAs<"remainder.Tensor">},
    {.schema = "aten::remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     .decompose = sameAs<"remainder.Tensor">},
    {.schema = "aten::fmod.Tensor", .decompose = fmod},
    {.schema = "aten::fmod.Scalar", .decompose = sameAs<"fmod.Tensor">},
    {.schema = "aten::reciprocal", .decompose = [](Call& c) -> Vals { return 1 / c.input(); }},
    {.schema = "aten::negative(Tensor self) -> Tensor", .decompose = sameAs<"neg">},
    {.schema = "aten::absolute(Tensor self) -> Tensor", .decompose = sameAs<"abs">},
    {.schema = "aten::addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
     .traits = Pointwise,
     .decompose = [](Call& c) -> Vals { return c.input() + scaledBy(c, c["tensor1"], "value") * c["tensor2"]; }},
    {.schema = "aten::addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
     .traits = Pointwise,
     .decompose = [](Call& c) -> Vals { return c.input() + scaledBy(c, c["tensor1"], "value") / c["tensor2"]; }},
    {.schema = "aten::lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor",
     .traits = Pointwise,
     .decompose = lerp},
    {.schema = "aten::lerp.Tensor", .decompose = lerp},

    {.schema = "aten::pow.Tensor_Tensor", .decompose = power},
    {.schema = "aten::pow.Tensor_Scalar", .decompose = powerOfNumber},
    {.schema = "aten::pow.Scalar", .decompose = sameAs<"pow.Tensor_Tensor">},
    {.schema = "aten::square(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("pow.Tensor_Scalar", 2); }},
    {.schema = "aten::float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor", .decompose = floatPower},
    {.schema = "aten::float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor", .decompose = floatPower},
    {.schema = "aten::float_power.Scalar(Scalar self, Tensor exponent) -> Tensor", .decompose = floatPower},

    {.schema = "aten::min.other(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"minimum">},
    {.schema = "aten::max.other(Tensor self, Tensor other) -> Tensor", .decompose = sameAs<"maximum">},
    {.schema = "aten::fmin", .decompose = ignoringNaN<"minimum">},
    {.schema = "aten::fmax", .decompose = ignoringNaN<"maximum">},
    {.schema = "aten::clamp", .decompose = clamp},
    {.schema = "aten::clamp.Tensor", .decompose = clampBetweenTensors},
    {.schema = "aten::clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor", .decompose = sameAs<"clamp">},
    {.schema = "aten::clamp_min(Tensor self, Scalar min) -> Tensor", .decompose = sameAs<"clamp">},
    {.schema = "aten::clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
     .decompose = sameAs<"clamp.Tensor">},
    {.schema = "aten::clamp_max(Tensor self, Scalar max) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.forward("clamp"); }},
    {.schema = "aten::clamp_min.Tensor(Tensor self, Tensor min) -> Tensor", .decompose = sameAs<"maximum">},
    {.schema = "aten::clamp_max.Tensor(Tensor self, Tensor max) -> Tensor", .decompose = sameAs<"minimum">},

    {.schema = "aten::sign", .decompose = sign},
    {.schema = "aten::sgn(Tensor self) -> Tensor", .decompose = sameAs<"sign">},
    {.schema = "aten::copysign.Tensor", .decompose = copysign},
    {.schema = "aten::copysign.Scalar(Tensor self, Scalar other) -> Tensor", .decompose = sameAs<"copysign.Tensor">},
    {.schema = "aten::heaviside(Tensor self, Tensor values) -> Tensor",
     .traits = Pointwise,
     .decompose = [](Call& c) -> Vals {
       return where(c.input().eq(0), c["values"], (c.input() > 0).to(c.self().dtype));
     }},
    {.schema = "aten::ceil", .decompose = roundUnlessWhole},
    {.schema = "aten::floor", .decompose = roundUnlessWhole},
    {.schema = "aten::trunc", .decompose = roundUnlessWhole},
    {.schema = "aten::round", .decompose = roundUnlessWhole},
    {.schema = "aten::fix(Tensor self) -> Tensor", .decompose = sameAs<"trunc">},
    {.schema = "aten::round.decimals(Tensor self, *, int decimals) -> Tensor",
     .traits = Pointwise,
     .decompose = roundToDecimals},
    {.schema = "aten::special_round(Tensor self, *, int decimals=0) -> Tensor",
     .traits = Pointwise,
     .decompose = roundToDecimals},
    {.schema = "aten::frac", .decompose = [](Call& c) -> Vals { return c.input() - c.input().op("trunc"); }},
};

}  // namespace

std::span<const OpDef> arithmeticOps() { return kArithmetic; }

}  // namespace ptec
