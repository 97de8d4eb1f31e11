// Arithmetic on two numbers.
#include "ops/kernels/families.h"
#include "ops/kernels/transcendental.h"
#include "support/checked.h"

namespace ptec {
namespace {

constexpr KernelFn add = ternary<AnyWidthNumbers, [](auto a, auto b, auto alpha) { return a + alpha * b; }>;
constexpr KernelFn subtract = ternary<AnyWidthNumbers, [](auto a, auto b, auto alpha) { return a - alpha * b; }>;
constexpr KernelFn multiply = binary<AnyWidthNumbers, [](auto a, auto b) { return a * b; }>;

/// These finish a division of `a` by `b`, given what it leaves when it rounds towards zero.
constexpr auto kTruncatedRest = [](auto /*a*/, auto /*b*/, auto rest) { return rest; };
constexpr auto kFlooredRest = [](auto /*a*/, auto b, auto rest) {
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
};
/// Going through the rest keeps a quotient just below an integer from rounding up to it.
constexpr auto kFlooredQuotient = []<class T>(T a, T b, T rest) {
  return b == 0 ? a / b : std::nearbyint((a - rest) / b) - static_cast<T>(rest != 0 && (rest < 0) != (b < 0));
};

template <auto finish>
[[gnu::always_inline]] inline float divideFloats(float a, float b) {
  return finish(a, b, quick::fmod(a, b));
}

template <auto finish>
double divideDoubles(double a, double b) {
  return finish(a, b, std::fmod(a, b));
}

template <auto finish>
constexpr KernelFn byRest = transcendentalOfTwo<divideFloats<finish>, divideDoubles<finish>>;

constexpr auto kIntegerRest = [](int64_t a, int64_t b) { return b == -1 ? 0 : a % b; };

/// An integer division by zero would trap, so it is looked for first.
template <KernelFn onFloats, auto onIntegers>
void dividing(Kernel& k) {
  if (isFloat(k.out().dtype)) return onFloats(k);
  Tensor divisor = k.converted(k.tensorOrNumber(k.arg("other")), DType::I64);
  bool hasZero = std::ranges::count(std::span(divisor.as<int64_t>(), divisor.numel()), 0) > 0;
  require(!hasZero || k.out().numel() == 0, Code::Execution, "an integer is divided by zero");
  binary<Integers, onIntegers>(k);
}

constexpr KernelFn truncatedRest = dividing<byRest<kTruncatedRest>, kIntegerRest>;
constexpr KernelFn flooredRest =
    dividing<byRest<kFlooredRest>, [](int64_t a, int64_t b) { return kFlooredRest(a, b, kIntegerRest(a, b)); }>;
constexpr KernelFn truncatedQuotient = dividing<binary<Floats, [](auto a, auto b) { return std::trunc(a / b); }>,
                                                [](int64_t a, int64_t b) { return b == -1 ? -a : a / b; }>;
constexpr KernelFn flooredQuotient =
    dividing<byRest<kFlooredQuotient>, [](int64_t a, int64_t b) { return floorDiv(a, b); }>;

Types inferDivision(const Args& a) {
  if (!a.has("rounding_mode")) return pointwiseFloat(a);
  std::string_view mode = a.string("rounding_mode");
  check(mode == "floor" || mode == "trunc", "the rounding mode must be floor or trunc, not {}", mode);
  return pointwise(a);
}

void divide(Kernel& k) {
  if (!k.has("rounding_mode")) return binary<Floats, [](auto a, auto b) { return a / b; }>(k);
  if (k.string("rounding_mode") == "floor") {
    flooredQuotient(k);
  } else {
    truncatedQuotient(k);
  }
}

constexpr auto kIntegerPower = [](int64_t base, int64_t exponent) -> int64_t {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if (bits & 1) result *= base;
    base *= base;
  }
  return result;
};

void power(Kernel& k) {
  if (isFloat(k.out().dtype)) return transcendentalOfTwo<quick::pow, math::pow>(k);
  binary<Integers, kIntegerPower>(k);
}

constexpr OpDef kArithmetic[] = {
    {.schema = "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
     .out = "add.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = add},
    {.schema = "aten::add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     .out = "add.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = add},
    {.schema = "aten::sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
     .out = "sub.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = subtract},
    {.schema = "aten::sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     .out = "sub.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = subtract},
    {.schema = "aten::rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     .out = "rsub.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = ternary<AnyWidthNumbers, [](auto a, auto b, auto alpha) { return b - alpha * a; }>},
    {.schema = "aten::mul.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "mul.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = multiply},
    {.schema = "aten::mul.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "mul.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = multiply},
    {.schema = "aten::div.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "div.out",
     .traits = Pointwise,
     .infer = inferDivision,
     .kernel = divide},
    {.schema = "aten::div.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "div.Scalar_out",
     .traits = Pointwise,
     .infer = inferDivision,
     .kernel = divide},
    {.schema = "aten::div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
     .out = "div.out_mode",
     .traits = Pointwise,
     .infer = inferDivision,
     .kernel = divide},
    {.schema = "aten::div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor",
     .out = "div.Scalar_mode_out",
     .traits = Pointwise,
     .infer = inferDivision,
     .kernel = divide},
    {.schema = "aten::floor_divide(Tensor self, Tensor other) -> Tensor",
     .out = "floor_divide.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = flooredQuotient},
    {.schema = "aten::remainder.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "remainder.Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = flooredRest},
    {.schema = "aten::remainder.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "remainder.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = flooredRest},
    {.schema = "aten::fmod.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "fmod.Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = truncatedRest},
    {.schema = "aten::fmod.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "fmod.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = truncatedRest},
    {.schema = "aten::pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor",
     .out = "pow.Tensor_Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = power},
    {.schema = "aten::pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor",
     .out = "pow.Tensor_Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = power},
    {.schema = "aten::pow.Scalar(Scalar self, Tensor exponent) -> Tensor",
     .out = "pow.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = power},
    {.schema = "aten::atan2(Tensor self, Tensor other) -> Tensor",
     .out = "atan2.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = transcendentalOfTwo<quick::atan2, math::atan2>},
    {.schema = "aten::minimum(Tensor self, Tensor other) -> Tensor",
     .out = "minimum.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = binary<AnyWidthNumbers, kMinimum>},
    {.schema = "aten::maximum(Tensor self, Tensor other) -> Tensor",
     .out = "maximum.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = binary<AnyWidthNumbers, kMaximum>},
};

}  // namespace

std::span<const OpDef> arithmeticKernels() { return kArithmetic; }

}  // namespace ptec
