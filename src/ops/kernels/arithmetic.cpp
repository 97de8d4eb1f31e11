// Arithmetic on two numbers.
#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/checked.h"
#include "support/math.h"

namespace ptec {
namespace {

constexpr KernelFn add = ternary<Numbers, [](auto a, auto b, auto alpha) { return a + alpha * b; }>;
constexpr KernelFn subtract = ternary<Numbers, [](auto a, auto b, auto alpha) { return a - alpha * b; }>;
constexpr KernelFn multiply = binary<Numbers, [](auto a, auto b) { return a * b; }>;

constexpr auto kFmod = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return b == -1 ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
};

constexpr auto kRemainder = [](auto a, auto b) {
  auto rest = kFmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
};

constexpr auto kTruncDivide = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return b == -1 ? -a : a / b;
  } else {
    return std::trunc(a / b);
  }
};

constexpr auto kFloorDivide = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return floorDiv(a, b);
  } else {
    if (b == 0) return a / b;
    // Going through the remainder keeps a quotient just below an integer from rounding up to it.
    T rest = std::fmod(a, b);
    return std::nearbyint((a - rest) / b) - static_cast<T>(rest != 0 && (rest < 0) != (b < 0));
  }
};

/// An integer division by zero would trap, so it is looked for first.
template <auto f>
void dividing(Kernel& k) {
  if (!isFloat(k.out().dtype) && k.out().numel() > 0) {
    Tensor divisor = k.converted(k.tensorOrNumber(k.arg("other")), DType::I64);
    require(std::count(divisor.as<int64_t>(), divisor.as<int64_t>() + divisor.numel(), 0) == 0, Code::Execution,
            "an integer is divided by zero");
  }
  binary<Numbers, f>(k);
}

Types inferDivision(const Args& a) {
  if (!a.has("rounding_mode")) return pointwiseFloat(a);
  std::string_view mode = a.string("rounding_mode");
  check(mode == "floor" || mode == "trunc", "the rounding mode must be floor or trunc, not {}", mode);
  return pointwise(a);
}

void divide(Kernel& k) {
  if (!k.has("rounding_mode")) return binary<Floats, [](auto a, auto b) { return a / b; }>(k);
  if (k.string("rounding_mode") == "floor") {
    dividing<kFloorDivide>(k);
  } else {
    dividing<kTruncDivide>(k);
  }
}

constexpr KernelFn power = binary<Numbers, []<class T>(T base, T exponent) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    T result = 1;
    for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
      if (bits & 1) result *= base;
      base *= base;
    }
    return result;
  } else {
    return static_cast<T>(math::pow(base, exponent));
  }
}>;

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
     .kernel = ternary<Numbers, [](auto a, auto b, auto alpha) { return b - alpha * a; }>},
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
     .kernel = dividing<kFloorDivide>},
    {.schema = "aten::remainder.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "remainder.Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = dividing<kRemainder>},
    {.schema = "aten::remainder.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "remainder.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = dividing<kRemainder>},
    {.schema = "aten::fmod.Tensor(Tensor self, Tensor other) -> Tensor",
     .out = "fmod.Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = dividing<kFmod>},
    {.schema = "aten::fmod.Scalar(Tensor self, Scalar other) -> Tensor",
     .out = "fmod.Scalar_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = dividing<kFmod>},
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
     .kernel = binary<Floats, [](auto y, auto x) { return math::atan2(y, x); }>},
    {.schema = "aten::minimum(Tensor self, Tensor other) -> Tensor",
     .out = "minimum.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = binary<Numbers, kMinimum>},
    {.schema = "aten::maximum(Tensor self, Tensor other) -> Tensor",
     .out = "maximum.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = binary<Numbers, kMaximum>},
};

}  // namespace

std::span<const OpDef> arithmeticKernels() { return kArithmetic; }

}  // namespace ptec
