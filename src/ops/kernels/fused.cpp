// Pointwise operators that the stock runtime computes in several passes over memory, and ours in one.
#include "ops/kernels/families.h"
#include "ops/kernels/transcendental.h"

namespace ptec {
namespace {

/// The sign of a NaN differs between hosts, and the stock form cannot read it, so it counts as positive.
constexpr auto kHasSignBit = []<class T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x < 0;
  } else {
    return std::signbit(x) && !isNaN(x);
  }
};

constexpr auto kCopySign = [](auto x, auto sign) { return kHasSignBit(sign) ? -std::abs(x) : std::abs(x); };
constexpr auto kLesserNumber = [](auto a, auto b) { return a < b || isNaN(b) ? a : b; };
constexpr auto kGreaterNumber = [](auto a, auto b) { return b < a || isNaN(b) ? a : b; };
constexpr auto kHardShrink = [](auto x, auto limit) { return std::abs(x) <= limit ? 0 : x; };
constexpr auto kThreshold = [](auto x, auto limit, auto value) { return x <= limit ? value : x; };

/// Starts from the nearer end, so that weights of 0 and 1 give the ends exactly.
constexpr auto kLerp = []<class T>(T start, T end, T weight) {
  T span = end - start;
  return std::abs(weight) < T(0.5) ? start + weight * span : end - span * (1 - weight);
};

constexpr auto kReplaceNonFinite = [](auto x, auto nan, auto positive, auto negative) {
  auto bound = x < 0 ? negative : positive;
  auto bounded = std::isinf(x) ? bound : x;
  return isNaN(x) ? nan : bounded;
};

/// The squares of floats cannot overflow a double.
[[gnu::always_inline]] inline float hypotOfFloats(float a, float b) {
  double x = a, y = b;
  return static_cast<float>(std::sqrt(x * x + y * y));
}

/// A parabola in the gap between two elements up to `limit`, and a line from there on.
void huberLoss(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    auto limit = static_cast<T>(k.number("limit"));
    auto curve = static_cast<T>(k.number("curve"));
    auto slope = static_cast<T>(k.number("slope"));
    mapElementsAs<T>(k, firstArguments<2>(k), [=](T x, T target) {
      T gap = std::abs(x - target);
      T parabola = gap * gap * curve;
      T line = (gap - limit / 2) * slope;
      return gap < limit ? parabola : line;
    });
  });
}

constexpr uint32_t kFused = Pointwise | HasStockForm;

constexpr OpDef kFusedOperators[] = {
    {.schema = "aten::sign(Tensor self) -> Tensor",
     .out = "sign.out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = unary<Numbers, [](auto x) { return (0 < x) - (x < 0); }>},
    {.schema = "aten::signbit(Tensor self) -> Tensor",
     .out = "signbit.out",
     .traits = kFused | Predicate,
     .infer = predicate,
     .kernel = unary<Numbers, kHasSignBit>},
    {.schema = "aten::copysign.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "copysign.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = binary<Floats, kCopySign>},
    {.schema = "aten::fmin(Tensor self, Tensor other) -> Tensor",
     .out = "fmin.out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = binary<Numbers, kLesserNumber>},
    {.schema = "aten::fmax(Tensor self, Tensor other) -> Tensor",
     .out = "fmax.out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = binary<Numbers, kGreaterNumber>},
    {.schema = "aten::lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor",
     .out = "lerp.Tensor_out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = ternary<Floats, kLerp>},
    {.schema = "aten::hypot(Tensor self, Tensor other) -> Tensor",
     .out = "hypot.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = transcendentalOfTwo<hypotOfFloats, math::hypot>},
    {.schema = "aten::exp2(Tensor self) -> Tensor",
     .out = "exp2.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::exp2, math::exp2>},
    {.schema = "aten::frac(Tensor self) -> Tensor",
     .out = "frac.out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = unary<Floats, [](auto x) { return x - std::trunc(x); }>},
    {.schema = "ptec::huber(Tensor self, Tensor target, float limit, float curve, float slope) -> Tensor",
     .out = "ptec::huber.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = huberLoss},
    {.schema = "ptec::hardshrink(Tensor self, Tensor limit) -> Tensor",
     .out = "ptec::hardshrink.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = binary<Floats, kHardShrink>},
    {.schema = "ptec::threshold(Tensor self, Tensor limit, Tensor value) -> Tensor",
     .out = "ptec::threshold.out",
     .traits = kFused,
     .infer = pointwise,
     .kernel = ternary<Numbers, kThreshold>},
    {.schema = "ptec::replace_non_finite(Tensor self, float nan, float posinf, float neginf) -> Tensor",
     .out = "ptec::replace_non_finite.out",
     .traits = kFused,
     .infer = pointwiseFloat,
     .kernel = elementwise<4, Floats, kReplaceNonFinite>},
};

}  // namespace

std::span<const OpDef> fusedKernels() { return kFusedOperators; }

}  // namespace ptec
