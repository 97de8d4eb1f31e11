// Functions of one number.
#include "ops/kernels/families.h"
#include "ops/kernels/transcendental.h"

namespace ptec {
namespace {

template <auto f>
void rounding(Kernel& k) {
  if (isFloat(k.out().dtype)) {
    unary<Floats, f>(k);
  } else {
    copyInto(k, k.input(), k.out());
  }
}

constexpr auto kMagnitude = []<class T>(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(x);
  } else {
    return x < 0 ? -x : x;
  }
};

constexpr auto kLogit = [](auto x) { return math::log(x / (1 - x)); };

void logit(Kernel& k) {
  if (!k.has("eps") || k.number("eps") < 0) return unary<Floats, kLogit>(k);
  binary<Floats, [](auto x, auto eps) {
    if (x < eps) return kLogit(eps);
    return kLogit(x > 1 - eps ? 1 - eps : x);
  }>(k);
}

constexpr OpDef kUnary[] = {
    {.schema = "aten::acos(Tensor self) -> Tensor",
     .out = "acos.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::acos, math::acos>},
    {.schema = "aten::acosh(Tensor self) -> Tensor",
     .out = "acosh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::acosh, math::acosh>},
    {.schema = "aten::asin(Tensor self) -> Tensor",
     .out = "asin.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::asin, math::asin>},
    {.schema = "aten::asinh(Tensor self) -> Tensor",
     .out = "asinh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::asinh, math::asinh>},
    {.schema = "aten::atan(Tensor self) -> Tensor",
     .out = "atan.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::atan, math::atan>},
    {.schema = "aten::atanh(Tensor self) -> Tensor",
     .out = "atanh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::atanh, math::atanh>},
    {.schema = "aten::cos(Tensor self) -> Tensor",
     .out = "cos.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::cos, math::cos>},
    {.schema = "aten::cosh(Tensor self) -> Tensor",
     .out = "cosh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::cosh, math::cosh>},
    {.schema = "aten::erf(Tensor self) -> Tensor",
     .out = "erf.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::erf, math::erf>},
    {.schema = "aten::exp(Tensor self) -> Tensor",
     .out = "exp.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = unary<Floats, [](auto x) { return math::exp(x); }>},
    {.schema = "aten::expm1(Tensor self) -> Tensor",
     .out = "expm1.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::expm1, math::expm1>},
    {.schema = "aten::log(Tensor self) -> Tensor",
     .out = "log.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::log, math::log>},
    {.schema = "aten::log10(Tensor self) -> Tensor",
     .out = "log10.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::log10, math::log10>},
    {.schema = "aten::log1p(Tensor self) -> Tensor",
     .out = "log1p.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::log1p, math::log1p>},
    {.schema = "aten::log2(Tensor self) -> Tensor",
     .out = "log2.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::log2, math::log2>},
    {.schema = "aten::sin(Tensor self) -> Tensor",
     .out = "sin.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::sin, math::sin>},
    {.schema = "aten::sinh(Tensor self) -> Tensor",
     .out = "sinh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::sinh, math::sinh>},
    {.schema = "aten::tan(Tensor self) -> Tensor",
     .out = "tan.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::tan, math::tan>},
    {.schema = "aten::tanh(Tensor self) -> Tensor",
     .out = "tanh.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::tanh, math::tanh>},
    {.schema = "aten::sqrt(Tensor self) -> Tensor",
     .out = "sqrt.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = unary<Floats, [](auto x) { return std::sqrt(x); }>},
    {.schema = "aten::rsqrt(Tensor self) -> Tensor",
     .out = "rsqrt.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = unary<Floats, [](auto x) { return 1 / std::sqrt(x); }>},
    {.schema = "aten::reciprocal(Tensor self) -> Tensor",
     .out = "reciprocal.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = unary<Floats, [](auto x) { return 1 / x; }>},
    {.schema = "aten::abs(Tensor self) -> Tensor",
     .out = "abs.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = unary<AnyWidthNumbers, kMagnitude>},
    {.schema = "aten::neg(Tensor self) -> Tensor",
     .out = "neg.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = unary<AnyWidthNumbers, [](auto x) { return -x; }>},
    {.schema = "aten::ceil(Tensor self) -> Tensor",
     .out = "ceil.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = rounding<[](auto x) { return std::ceil(x); }>},
    {.schema = "aten::floor(Tensor self) -> Tensor",
     .out = "floor.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = rounding<[](auto x) { return std::floor(x); }>},
    {.schema = "aten::trunc(Tensor self) -> Tensor",
     .out = "trunc.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = rounding<[](auto x) { return std::trunc(x); }>},
    {.schema = "aten::round(Tensor self) -> Tensor",
     .out = "round.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = rounding<[](auto x) { return std::nearbyint(x); }>},
    {.schema = "aten::logit(Tensor self, float? eps=None) -> Tensor",
     .out = "logit.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = logit},
};

}  // namespace

std::span<const OpDef> unaryKernels() { return kUnary; }

}  // namespace ptec
