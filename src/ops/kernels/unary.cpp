// Functions of one number.
#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

template <auto f>
void rounding(Kernel& k) {
  isFloat(k.out().dtype) ? unary<Floats, f>(k) : copyInto(k, k.input(), k.out());
}

constexpr OpDef kUnary[] = {
    {.schema = "aten::acos(Tensor self) -> Tensor", .out = "acos.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::acos(x); }>},
    {.schema = "aten::acosh(Tensor self) -> Tensor", .out = "acosh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::acosh(x); }>},
    {.schema = "aten::asin(Tensor self) -> Tensor", .out = "asin.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::asin(x); }>},
    {.schema = "aten::asinh(Tensor self) -> Tensor", .out = "asinh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::asinh(x); }>},
    {.schema = "aten::atan(Tensor self) -> Tensor", .out = "atan.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::atan(x); }>},
    {.schema = "aten::atanh(Tensor self) -> Tensor", .out = "atanh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::atanh(x); }>},
    {.schema = "aten::cos(Tensor self) -> Tensor", .out = "cos.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::cos(x); }>},
    {.schema = "aten::cosh(Tensor self) -> Tensor", .out = "cosh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::cosh(x); }>},
    {.schema = "aten::erf(Tensor self) -> Tensor", .out = "erf.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::erf(x); }>},
    {.schema = "aten::exp(Tensor self) -> Tensor", .out = "exp.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::exp(x); }>},
    {.schema = "aten::expm1(Tensor self) -> Tensor", .out = "expm1.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::expm1(x); }>},
    {.schema = "aten::log(Tensor self) -> Tensor", .out = "log.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::log(x); }>},
    {.schema = "aten::log10(Tensor self) -> Tensor", .out = "log10.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::log10(x); }>},
    {.schema = "aten::log1p(Tensor self) -> Tensor", .out = "log1p.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::log1p(x); }>},
    {.schema = "aten::log2(Tensor self) -> Tensor", .out = "log2.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::log2(x); }>},
    {.schema = "aten::sin(Tensor self) -> Tensor", .out = "sin.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::sin(x); }>},
    {.schema = "aten::sinh(Tensor self) -> Tensor", .out = "sinh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::sinh(x); }>},
    {.schema = "aten::tan(Tensor self) -> Tensor", .out = "tan.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::tan(x); }>},
    {.schema = "aten::tanh(Tensor self) -> Tensor", .out = "tanh.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return math::tanh(x); }>},
    {.schema = "aten::sqrt(Tensor self) -> Tensor", .out = "sqrt.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return std::sqrt(x); }>},
    {.schema = "aten::rsqrt(Tensor self) -> Tensor", .out = "rsqrt.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return 1 / std::sqrt(x); }>},
    {.schema = "aten::reciprocal(Tensor self) -> Tensor", .out = "reciprocal.out", .traits = Pointwise, .infer = pointwiseFloat, .kernel = unary<Floats, [](auto x) { return 1 / x; }>},
    {.schema = "aten::abs(Tensor self) -> Tensor", .out = "abs.out", .traits = Pointwise, .infer = pointwise, .kernel = unary<Numbers, [](auto x) { return std::abs(x); }>},
    {.schema = "aten::neg(Tensor self) -> Tensor", .out = "neg.out", .traits = Pointwise, .infer = pointwise, .kernel = unary<Numbers, [](auto x) { return -x; }>},
    {.schema = "aten::sign(Tensor self) -> Tensor", .out = "sign.out", .traits = Pointwise, .infer = pointwise, .kernel = unary<Numbers, [](auto x) { return (x > 0) - (x < 0); }>},
    {.schema = "aten::ceil(Tensor self) -> Tensor", .out = "ceil.out", .traits = Pointwise, .infer = pointwise, .kernel = rounding<[](auto x) { return std::ceil(x); }>},
    {.schema = "aten::floor(Tensor self) -> Tensor", .out = "floor.out", .traits = Pointwise, .infer = pointwise, .kernel = rounding<[](auto x) { return std::floor(x); }>},
    {.schema = "aten::trunc(Tensor self) -> Tensor", .out = "trunc.out", .traits = Pointwise, .infer = pointwise, .kernel = rounding<[](auto x) { return std::trunc(x); }>},
    {.schema = "aten::round(Tensor self) -> Tensor", .out = "round.out", .traits = Pointwise, .infer = pointwise, .kernel = rounding<[](auto x) { return std::nearbyint(x); }>},
};

}  // namespace

std::span<const OpDef> unaryKernels() { return kUnary; }

}  // namespace ptec
