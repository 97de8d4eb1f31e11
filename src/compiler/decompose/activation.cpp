// Activations, and dropout, which does nothing outside training.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

Val hardSigmoid(Val x) { return (x + 3).op("hardtanh", 0, 6) / 6; }
Val softplus(Val x) { return x.op("exp").op("log1p"); }
Val logSigmoid(Val x) { return x.op("clamp", Arg(), 0) - softplus(-x.op("abs")); }

Vals guardedSoftplus(Call& c) {
  Val x = c.input();
  if (c.arg("beta").isNumber() && c.number("beta") == 1) return where(x > c["threshold"], x, softplus(x));
  Val scaled = x * c["beta"];
  return where(scaled > c["threshold"], x, softplus(scaled) / c["beta"]);
}

Types inferPrelu(const Args& a) {
  checkFloat(a.self());
  check(a.type("weight").dtype == a.self().dtype, "{} and its slopes {} differ in dtype", a.self(), a.type("weight"));
  checkBroadcastsTo(a.type("weight").shape, a.self().shape);
  return likeSelf(a);
}

Vals prelu(Call& c) {
  Val x = c.input();
  Val weight = c["weight"];
  return x.op("ptec::prelu", weight.numel() == 1 ? weight.view({}) : perChannel(weight, x));
}

Vals gatedLinearUnit(Call& c) {
  Sym half = c.op().infer(c)[0].size(c.dim());
  return c.input().slice(c.dim(), 0, half) * c.input().slice(c.dim(), half, 2 * half).op("sigmoid");
}

Vals selu(Call& c) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return c.input().op("elu", kAlpha, kScale);
}

Vals softShrink(Call& c) {
  Val x = c.input();
  return x - x.op("clamp", -c.number("lambd"), c.number("lambd"));
}

Vals threshold(Call& c) {
  Val x = c.input();
  return x.op("ptec::threshold", c["threshold"].to(x.dtype()), c["value"].to(x.dtype()));
}

Vals randomizedRelu(Call& c) {
  refuseTraining(c.flag("training") && c.self().numel() != 0, "a ReLU with random slopes");
  return wanted(c, {c.input().op("leaky_relu", (c.number("lower") + c.number("upper")) / 2), c["noise"]});
}

Vals dropout(Call& c) {
  bool isTraining = !c.has("train") || c.flag("train");
  refuseTraining(isTraining && c.number("p") != 0 && c.self().numel() != 0, "dropout");
  return c.input();
}

#define PTEC_SLOPES "Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False)"
#define PTEC_DROPOUT "(Tensor(a) input, float p, bool train) -> Tensor(a)"

constexpr OpDef kActivations[] = {
    {.schema = "aten::silu(Tensor self) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return c.input() * c.input().op("sigmoid"); }},
    {.schema = "aten::mish(Tensor self) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return c.input() * softplus(c.input()).op("tanh"); }},
    {.schema = "aten::hardswish(Tensor self) -> Tensor",
     .traits = Late | RoundsOnce,
     .infer = likeSelf,
     .decompose = [](Call& c) -> Vals { return c.input() * hardSigmoid(c.input()); }},
    {.schema = "aten::hardsigmoid(Tensor self) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return hardSigmoid(c.input()); }},
    {.schema = "aten::relu6(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("hardtanh", 0, 6); }},
    {.schema = "ptec::prelu(Tensor self, Tensor weight) -> Tensor",
     .traits = Late | RoundsOnce,
     .infer = inferPrelu,
     .decompose = [](Call& c) -> Vals { return where(c.input() > 0, c.input(), c.input() * c["weight"]); }},
    {.schema = "aten::prelu(Tensor self, Tensor weight) -> Tensor", .decompose = prelu},
    {.schema = "aten::_prelu_kernel(Tensor self, Tensor weight) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("ptec::prelu", c["weight"]); }},
    {.schema = "aten::glu", .decompose = gatedLinearUnit},
    {.schema = "aten::softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor",
     .traits = RoundsOnce,
     .decompose = guardedSoftplus},
    {.schema = "aten::threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor",
     .traits = RoundsOnce,
     .decompose = threshold},
    {.schema = "ptec::threshold",
     .decompose = [](Call& c) -> Vals { return where(c.input() <= c["limit"], c["value"], c.input()); }},
    {.schema = "aten::celu(Tensor self, Scalar alpha=1.0) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("elu", c.number("alpha"), 1, 1 / c.number("alpha")); }},
    {.schema = "aten::selu(Tensor self) -> Tensor", .decompose = selu},
    {.schema = "aten::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("ptec::hardshrink", c["lambd"].to(c.self().dtype)); }},
    {.schema = "ptec::hardshrink",
     .decompose = [](Call& c) -> Vals { return where(c.input().op("abs") <= c["limit"], 0, c.input()); }},
    {.schema = "aten::softshrink(Tensor self, Scalar lambd=0.5) -> Tensor",
     .traits = RoundsOnce,
     .decompose = softShrink},
    {.schema = "aten::log_sigmoid(Tensor self) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return logSigmoid(c.input()); }},
    {.schema = "aten::log_sigmoid_forward(Tensor self) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return {logSigmoid(c.input()), Val()}; }},
    {.schema = "aten::rrelu(Tensor self, " PTEC_SLOPES " -> Tensor", .decompose = randomizedRelu},
    {.schema = "aten::rrelu_with_noise(Tensor self, Tensor noise, " PTEC_SLOPES " -> Tensor",
     .decompose = randomizedRelu},
    {.schema = "aten::rrelu_with_noise_functional(Tensor self, Tensor noise, " PTEC_SLOPES " -> (Tensor, Tensor)",
     .decompose = randomizedRelu},

    {.schema = "aten::dropout" PTEC_DROPOUT, .decompose = dropout},
    {.schema = "aten::feature_dropout" PTEC_DROPOUT, .decompose = dropout},
    {.schema = "aten::alpha_dropout" PTEC_DROPOUT, .decompose = dropout},
    {.schema = "aten::feature_alpha_dropout" PTEC_DROPOUT, .decompose = dropout},
    {.schema = "aten::native_dropout",
     .decompose = [](Call& c) -> Vals { return {dropout(c)[0], c.b.full(c.self().shape, true, DType::Bool)}; }},
};

}  // namespace

std::span<const OpDef> activationOps() { return kActivations; }

}  // namespace ptec
