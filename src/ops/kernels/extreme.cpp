// The positions of the largest and the smallest elements.
#include <functional>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "ops/kernels/planes.h"

namespace ptec {
namespace {

Types inferPosition(const Args& a) {
  check((a.has("dim") ? a.self().size(a.dim()) : a.self().numel()) != 0,
        "an empty dim has no largest or smallest element");
  return {{DType::I64, reducedShape(a)}};
}

Types inferValueAndPosition(const Args& a) { return {a.self().with(reducedShape(a)), inferPosition(a)[0]}; }

/// The first NaN wins, or else the first extreme.
template <class IsNoBetter, class T>
void findInPlane(const ReducedPlane plane, const T* x, T* values, int64_t* positions) {
  if (plane.reducesEachRow) {
    for (int64_t r = 0; r < plane.rows; ++r, x += plane.rowStride) {
      T best = x[0];
      int64_t position = 0;
      for (int64_t c = 1; c < plane.columns; ++c) {
        if (IsNoBetter()(x[c], best)) continue;
        if (isNaN(best)) break;
        best = x[c];
        position = c;
      }
      values[r] = best;
      positions[r] = position;
    }
    return;
  }
  std::copy_n(x, plane.columns, values);
  std::fill_n(positions, plane.columns, 0);
  vectorized([=] {
    for (int64_t r = 1; r < plane.rows; ++r) {
      const T* row = x + r * plane.rowStride;
      for (int64_t c = 0; c < plane.columns; ++c) {
        bool stays = IsNoBetter()(row[c], values[c]) || isNaN(values[c]);
        values[c] = stays ? values[c] : row[c];
        positions[c] = stays ? positions[c] : r;
      }
    }
  });
}

/// Gives the value too, if the operator has two results. One dim is reduced, or all, so a plane holds whole lanes.
template <class IsNoBetter>
void findExtreme(Kernel& k) {
  withComputeType<Numbers>(k.input().dtype, [&]<class T>(T) {
    const T* input = elements<T>(k, k.input());
    T* values = k.scratch<T>(k.out().numel());
    auto* positions = k.out(k.outCount() - 1).as<int64_t>();
    forEachReducedPlane(k, k.input().sizes, reducedDims(k), [&](const ReducedPlane& plane) {
      findInPlane<IsNoBetter>(plane, input + plane.input, values + plane.result, positions + plane.result);
    });
    if (k.outCount() == 2) convertElements(dtypeOf<T>(), values, 1, k.out().dtype, k.out().data, k.out().numel());
  });
}

constexpr KernelFn findSmallest = findExtreme<std::greater_equal<>>;
constexpr KernelFn findLargest = findExtreme<std::less_equal<>>;

constexpr OpDef kExtremes[] = {
    {.schema = "aten::argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     .out = "argmin.out",
     .infer = inferPosition,
     .kernel = findSmallest},
    {.schema = "aten::argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
     .out = "argmax.out",
     .infer = inferPosition,
     .kernel = findLargest},
    {.schema = "aten::min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "min.dim_min",
     .infer = inferValueAndPosition,
     .kernel = findSmallest},
    {.schema = "aten::max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "max.dim_max",
     .infer = inferValueAndPosition,
     .kernel = findLargest},
};

}  // namespace

std::span<const OpDef> extremeKernels() { return kExtremes; }

}  // namespace ptec
