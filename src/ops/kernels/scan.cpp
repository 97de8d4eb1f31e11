// Operators that work along one dim: running sums, the positions of extremes, and top-k.
#include <numeric>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "ops/kernels/lanes.h"

namespace ptec {
namespace {

Types inferCumsum(const Args& a) {
  a.dim();  // Refuses a dim that is out of range.
  return {a.self().with(a.dtypeOr(isFloat(a.self().dtype) ? a.self().dtype : DType::I64))};
}

template <class T>
void cumsumAs(Kernel& k) {
  Result<T> result(k);
  T* sums = result.data();
  copyInto(k, k.converted(k.input(), k.out().dtype), {dtypeOf<T>(), k.out().sizes, sums});
  Axis axis(k.out(), k.dim());
  for (int64_t outer = 0; outer < axis.outer; ++outer) {
    for (int64_t i = axis.inner; i < axis.size * axis.inner; ++i) sums[i] += sums[i - axis.inner];
    sums += axis.size * axis.inner;
  }
}

void cumsum(Kernel& k) {
  if (isFloat(k.out().dtype)) {
    cumsumAs<double>(k);
  } else {
    cumsumAs<int64_t>(k);
  }
}

/// The order of sorting, in which NaN is the largest.
template <class T>
bool isBelow(T a, T b) {
  return a < b || (isNaN(b) && !isNaN(a));
}

Types inferPosition(const Args& a) {
  check((a.has("dim") ? a.self().size(a.dim()) : a.self().numel()) != 0,
        "an empty dim has no largest or smallest element");
  return {{DType::I64, reducedShape(a)}};
}

Types inferValueAndPosition(const Args& a) { return {a.self().with(reducedShape(a)), inferPosition(a)[0]}; }

/// The first NaN, or else the first extreme. Its value too, if the operator has two results.
template <bool largest>
void findExtreme(Kernel& k) {
  withComputeType<Numbers>(k.input().dtype, [&]<class T>(T) {
    Lanes<T> lanes(k, k.input(), reducedDims(k));
    auto* positions = k.out(k.outCount() - 1).as<int64_t>();
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      std::span<const T> x = lanes[lane];
      size_t best = 0;
      for (size_t i = 1; i < x.size() && !isNaN(x[best]); ++i) {
        if (isNaN(x[i]) || (largest ? x[i] > x[best] : x[i] < x[best])) best = i;
      }
      positions[lane] = static_cast<int64_t>(best);
      if (k.outCount() == 2) convertElements(dtypeOf<T>(), &x[best], 1, k.out().dtype, k.out().at(lane), 1);
    }
  });
}

Types inferTopk(const Args& a) {
  Shape shape = a.self().shape;
  check(mayBeAtMost(0, a.sym("k")) && mayBeAtMost(a.sym("k"), a.self().size(a.dim())), "{} has no top {} along dim {}",
        a.self(), a.sym("k"), a.dim());
  if (!shape.empty()) shape[a.dim()] = a.sym("k");
  return {a.self().with(shape), {DType::I64, shape}};
}

/// Equal values keep their order, so that the result does not depend on the standard library.
template <class T>
void topkAs(Kernel& k) {
  Axis from(k.input(), k.dim()), to(k.out(), k.dim());
  const T* input = elements<T>(k, k.input());
  auto* order = k.scratch<int64_t>(from.size);
  Result<T> values(k);
  bool largest = k.flag("largest");
  for (int64_t lane = 0; lane < from.lanes(); ++lane) {
    const T* x = input + from.start(lane);
    std::iota(order, order + from.size, 0);
    std::partial_sort(order, order + to.size, order + from.size, [&](int64_t i, int64_t j) {
      T a = x[(largest ? j : i) * from.inner];
      T b = x[(largest ? i : j) * from.inner];
      return isBelow(a, b) || (i < j && !isBelow(b, a));
    });
    int64_t start = to.start(lane);
    for (int64_t i = 0; i < to.size; ++i) {
      int64_t at = start + i * to.inner;
      values.data()[at] = x[order[i] * from.inner];
      k.out(1).as<int64_t>()[at] = order[i];
    }
  }
}

void topk(Kernel& k) {
  if (k.out().numel() == 0) return;
  if (isFloat(k.out().dtype)) {
    topkAs<double>(k);
  } else {
    topkAs<int64_t>(k);
  }
}

constexpr OpDef kScans[] = {
    {.schema = "aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
     .out = "cumsum.out",
     .infer = inferCumsum,
     .kernel = cumsum},
    {.schema = "aten::argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     .out = "argmin.out",
     .infer = inferPosition,
     .kernel = findExtreme</*largest=*/false>},
    {.schema = "aten::argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     .out = "argmax.out",
     .infer = inferPosition,
     .kernel = findExtreme</*largest=*/true>},
    {.schema = "aten::min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "min.dim_min",
     .infer = inferValueAndPosition,
     .kernel = findExtreme</*largest=*/false>},
    {.schema = "aten::max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "max.dim_max",
     .infer = inferValueAndPosition,
     .kernel = findExtreme</*largest=*/true>},
    {.schema = "aten::topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor, Tensor)",
     .out = "topk.values",
     .infer = inferTopk,
     .kernel = topk},
};

}  // namespace

std::span<const OpDef> scanKernels() { return kScans; }

}  // namespace ptec
