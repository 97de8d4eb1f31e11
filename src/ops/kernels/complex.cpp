// Between the complex tensors that a program takes and gives, and the pairs of floats with which it computes.
#include "support/complex.h"

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

Types inferViewAsReal(const Args& a) {
  check(isComplex(a.self().dtype), "{} is not complex", a.self());
  Type pairs = a.self().with(partType(a.self().dtype));
  pairs.shape.emplace_back(2);
  return {pairs};
}

Types inferViewAsComplex(const Args& a) {
  Type type = a.self().with(complexType(a.self().dtype));
  bool holdsPairs = partType(type.dtype) == a.self().dtype && type.rank() > 0 && mayEqual(type.shape.back(), 2);
  check(holdsPairs, "{} does not hold pairs of float32 or float64", a.self());
  type.shape.pop_back();
  return {type};
}

void copyPairs(Kernel& k) { std::ranges::copy(k.input().bytes(), k.out().bytes().begin()); }

constexpr OpDef kComplexKernels[] = {
    {.schema = "aten::view_as_real_copy(Tensor self) -> Tensor",
     .out = "view_as_real_copy.out",
     .traits = Moves | KnowsComplex,
     .infer = inferViewAsReal,
     .kernel = copyPairs},
    {.schema = "aten::view_as_complex_copy(Tensor self) -> Tensor",
     .out = "view_as_complex_copy.out",
     .traits = Moves | KnowsComplex,
     .infer = inferViewAsComplex,
     .kernel = copyPairs},
};

}  // namespace

std::span<const OpDef> complexKernels() { return kComplexKernels; }

}  // namespace ptec
