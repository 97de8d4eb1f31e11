// Operators that make a tensor from numbers.
#include <cmath>

#include "ops/kernel.h"
#include "ops/kernels/families.h"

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
  T start = *elements<T>(k, k.tensorOrNumber(p.start)), step = *elements<T>(k, k.tensorOrNumber(p.step));
  Result<T> out(k);
  for (int64_t i = 0, count = k.out().numel(); i < count; ++i) out.data()[i] = start + step * static_cast<T>(i);
}

void arange(Kernel& k) { isFloat(k.out().dtype) ? arangeAs<double>(k) : arangeAs<int64_t>(k); }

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
};

}  // namespace

std::span<const OpDef> factoryKernels() { return kFactories; }

}  // namespace ptec
