// Operators that make a tensor from numbers.
#include <numbers>

#include "ops/kernels/families.h"
#include "ops/kernels/quick_math.h"
#include "ptec/ops/kernel.h"
#include "support/math.h"

namespace ptec {
namespace {

Types inferFull(const Args& a) {
  for (const Sym& size : a.syms("size"))
    check(mayBeAtMost(0, size), "the shape {} has a negative size", a.syms("size"));
  DType natural = a.has("fill_value") ? resultType(std::array{a.arg("fill_value").type()}) : DType::F32;
  return {{a.dtypeOr(natural), a.syms("size")}};
}

void fill(Kernel& k, const Arg& value) { copyInto(k, k.tensorOrNumber(value), k.out()); }

struct Progression {
  explicit Progression(const Args& a)
      : start(a.has("start") ? a.arg("start") : 0), end(a.arg("end")), step(a.has("step") ? a.arg("step") : 1) {}
  bool isIntegral() const { return start.is<Sym>() && end.is<Sym>() && step.is<Sym>(); }
  Arg start, end, step;
};

Types inferArange(const Args& a) {
  Progression p(a);
  check(p.step.number() != 0, "arange's step must not be zero");
  if (p.isIntegral()) {
    Sym count = -((p.start.as<Sym>() - p.end.as<Sym>()) / p.step.as<Sym>());
    return {{a.dtypeOr(DType::I64), {max(count, 0)}}};
  }
  double count = std::ceil((p.end.number() - p.start.number()) / p.step.number());
  check(count >= 0 && count < 0x1p62, "arange cannot step from {} to {} by {}", p.start.number(), p.end.number(),
        p.step.number());
  return {{a.dtypeOr(DType::F32), {static_cast<int64_t>(count)}}};
}

template <class T>
void arangeAs(Kernel& k) {
  Progression p(k);
  T start = *elements<T>(k, k.tensorOrNumber(p.start));
  T step = *elements<T>(k, k.tensorOrNumber(p.step));
  Result<T> out(k);
  for (int64_t i = 0, count = k.out().numel(); i < count; ++i) out.data()[i] = start + step * static_cast<T>(i);
}

void arange(Kernel& k) {
  if (isFloat(k.out().dtype)) {
    arangeAs<double>(k);
  } else {
    arangeAs<int64_t>(k);
  }
}

/// A multiple of 2^-bits in [0, 1), from the SplitMix64 generator.
double drawUniform(uint64_t& state, int bits = 53) {
  state += 0x9e3779b97f4a7c15;
  uint64_t z = state;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  uint64_t kept = (z ^ (z >> 31)) >> (64 - bits) << (53 - bits);
  return static_cast<double>(static_cast<int64_t>(kept)) * 0x1p-53;
}

void drawEach(Kernel& k, FunctionRef<double(uint64_t&)> draw) {
  Result<double> out(k);
  std::generate_n(out.data(), k.out().numel(), [&] { return draw(k.context().seed); });
}

int significandBits(DType dtype) {
  switch (dtype) {
    case DType::BF16: return 8;
    case DType::F16: return 11;
    case DType::F32: return 24;
    default: return 53;
  }
}

/// Draws only the bits that the dtype holds, so that nothing rounds up to 1.
void uniform(Kernel& k) {
  int bits = significandBits(k.out().dtype);
  drawEach(k, [&](uint64_t& state) { return drawUniform(state, bits); });
}

/// The Box-Muller transform.
void normal(Kernel& k) {
  if (k.out().dtype != DType::F64) {
    return drawEach(k, [](uint64_t& state) {
      double radius = std::sqrt(-2 * quick::logarithm(1 - drawUniform(state)));
      return radius * quick::sine(2 * std::numbers::pi * drawUniform(state), /*phase=*/0.5);
    });
  }
  drawEach(k, [](uint64_t& state) {
    double radius = std::sqrt(-2 * math::log1p(-drawUniform(state)));
    return radius * math::cos(2 * std::numbers::pi * drawUniform(state));
  });
}

Types inferFill(const Args& a) {
  checkRank(a.arg("value").type(), 0, "the value");
  return likeSelf(a);
}

constexpr uint32_t kFactory = Moves | DtypeFromOut;

constexpr OpDef kFactories[] = {
    {.schema = "aten::full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None) -> Tensor",
     .out = "full.out",
     .traits = kFactory,
     .infer = inferFull,
     .kernel = [](Kernel& k) { fill(k, k.arg("fill_value")); }},
    {.schema = "aten::zeros(SymInt[] size, *, ScalarType? dtype=None) -> Tensor",
     .out = "zeros.out",
     .traits = kFactory,
     .infer = inferFull,
     .kernel = [](Kernel& k) { fill(k, 0); }},
    {.schema = "aten::ones(SymInt[] size, *, ScalarType? dtype=None) -> Tensor",
     .out = "ones.out",
     .traits = kFactory,
     .infer = inferFull,
     .kernel = [](Kernel& k) { fill(k, 1); }},
    {.schema = "aten::full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, MemoryFormat? "
               "memory_format=None) -> Tensor",
     .out = "full_like.out",
     .traits = kFactory,
     .infer = [](const Args& a) -> Types { return {a.self().with(a.dtypeOr(a.self().dtype))}; },
     .kernel = [](Kernel& k) { fill(k, k.arg("fill_value")); }},
    {.schema = "aten::scalar_tensor(Scalar s, *, ScalarType? dtype=None) -> Tensor",
     .out = "scalar_tensor.out",
     .traits = kFactory,
     .infer = [](const Args& a) -> Types { return {{a.dtypeOr(DType::F32), {}}}; },
     .kernel = [](Kernel& k) { fill(k, k.arg("s")); }},
    {.schema = "aten::arange(Scalar end, *, ScalarType? dtype=None) -> Tensor",
     .out = "arange.out",
     .traits = kFactory,
     .infer = inferArange,
     .kernel = arange},
    {.schema = "aten::arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None) -> Tensor",
     .out = "arange.start_out",
     .traits = kFactory,
     .infer = inferArange,
     .kernel = arange},
    {.schema = "aten::empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, MemoryFormat? memory_format=None) "
               "-> Tensor",
     .out = "empty.out",
     .traits = kFactory,
     .infer = inferFull,
     .kernel = [](Kernel& k) { fill(k, 0); }},
    {.schema =
         "dim_order_ops::_empty_dim_order(int[] size, *, ScalarType? dtype=None, int[]? dim_order=None) -> Tensor",
     .out = "dim_order_ops::_empty_dim_order.out",
     .traits = kFactory,
     .infer = inferFull,
     .kernel = [](Kernel& k) { fill(k, 0); }},
    {.schema = "aten::fill.Scalar(Tensor self, Scalar value) -> Tensor",
     .out = "fill.Scalar_out",
     .traits = Moves,
     .infer = inferFill,
     .kernel = [](Kernel& k) { fill(k, k.arg("value")); }},
    {.schema = "aten::fill.Tensor(Tensor self, Tensor value) -> Tensor",
     .out = "fill.Tensor_out",
     .traits = Moves,
     .infer = inferFill,
     .kernel = [](Kernel& k) { fill(k, k.arg("value")); }},
    {.schema = "aten::rand(SymInt[] size, *, ScalarType? dtype=None) -> Tensor",
     .out = "rand.out",
     .traits = kFactory | Random,
     .infer = inferFull,
     .kernel = uniform},
    {.schema = "aten::randn(SymInt[] size, *, ScalarType? dtype=None) -> Tensor",
     .out = "randn.out",
     .traits = kFactory | Random,
     .infer = inferFull,
     .kernel = normal},
};

}  // namespace

std::span<const OpDef> factoryKernels() { return kFactories; }

}  // namespace ptec
