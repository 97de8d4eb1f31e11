// Reductions over any set of dims.
#include <functional>
#include <numeric>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "ops/kernels/lanes.h"

namespace ptec {
namespace {

/// A kernel that gives `f(lane)` for each lane of `input`.
template <Domain domain, auto f>
void reduceLanes(const Kernel& k, const Tensor& input) {
  withComputeType<domain>(input.dtype, [&]<class T>(T) {
    Lanes<T> lanes(k, input, reducedDims(k));
    Result<T> result(k);
    k.forRanges(lanes.count, lanes.length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) result.data()[i] = static_cast<T>(f(lanes[i]));
    });
  });
}

/// The input is first cast to the result's dtype, as PyTorch does.
template <Domain domain, auto f>
void reduce(Kernel& k) {
  reduceLanes<domain, f>(k, k.converted(k.input(), k.out().dtype));
}

constexpr KernelFn sum = reduce<Numbers, [](auto lane) { return sumOf(lane); }>;
constexpr KernelFn mean = reduce<Floats, [](auto lane) { return sumOf(lane) / static_cast<double>(lane.size()); }>;
constexpr KernelFn multiplyAll = reduce<Numbers, [](auto lane) {
  return std::accumulate(lane.begin(), lane.end(), std::ranges::range_value_t<decltype(lane)>(1), std::multiplies());
}>;
constexpr KernelFn lowest =
    reduce<Numbers, [](auto lane) { return std::accumulate(lane.begin(), lane.end(), lane[0], kMinimum); }>;
constexpr KernelFn highest =
    reduce<Numbers, [](auto lane) { return std::accumulate(lane.begin(), lane.end(), lane[0], kMaximum); }>;

Types inferSum(const Args& a) {
  return {{a.dtypeOr(isFloat(a.self().dtype) ? a.self().dtype : DType::I64), reducedShape(a)}};
}

Types inferMean(const Args& a) {
  Type result{a.dtypeOr(a.self().dtype), reducedShape(a)};
  checkFloat(result);
  return {result};
}

Types inferExtreme(const Args& a) {
  DimSet reduced = reducedDims(a);
  for (int d = 0; d < a.self().rank(); ++d) {
    check(!reduced[d] || a.self().shape[d] != 0, "an empty dim has no largest or smallest element");
  }
  return {a.self().with(reducedShape(a))};
}

/// Unlike in other reductions, an empty list of dims means none.
bool reducesNothing(const Args& a) { return a.has("dim") && a.arg("dim").is<Shape>() && a.syms("dim").empty(); }

Types inferAny(const Args& a) {
  DType dtype = a.self().dtype == DType::U8 ? DType::U8 : DType::Bool;
  return {{dtype, reducesNothing(a) ? a.self().shape : reducedShape(a)}};
}

void any(Kernel& k) {
  Tensor flags = k.converted(k.input(), DType::Bool);
  if (reducesNothing(k)) return copyInto(k, flags, k.out());
  reduceLanes<Integers, [](auto lane) { return sumOf(lane) != 0; }>(k, flags);
}

Types inferVariance(const Args& a) {
  checkFloat(a.self());
  return Types(a.op().resultCount, a.self().with(reducedShape(a)));
}

/// Also gives the mean, if the operator has two results.
void variance(Kernel& k) {
  bool isUnbiased = !k.has("unbiased") || k.flag("unbiased");
  double correction = isUnbiased ? 1 : 0;
  if (k.has("correction")) correction = k.number("correction");
  Lanes<double> lanes(k, k.input(), reducedDims(k));
  auto count = static_cast<double>(lanes.length);
  for (int64_t i = 0; i < lanes.count; ++i) {
    double mean = sumOf(lanes[i]) / count;
    double squares = sumOf<double>(lanes[i], [&](double x) { return (x - mean) * (x - mean); });
    std::array results{squares / std::max(count - correction, 0.0), mean};
    for (size_t r = 0; r < k.outCount(); ++r)
      convertElements(DType::F64, &results[r], 1, k.out(r).dtype, k.out(r).at(i), 1);
  }
}

constexpr OpDef kReductions[] = {
    {.schema =
         "aten::sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     .out = "sum.IntList_out",
     .infer = inferSum,
     .kernel = sum},
    {.schema = "aten::mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     .out = "mean.out",
     .infer = inferMean,
     .kernel = mean},
    {.schema = "aten::mean(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     .out = "mean.dtype_out",
     .infer = inferMean,
     .kernel = mean},
    {.schema = "aten::amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
     .out = "amin.out",
     .infer = inferExtreme,
     .kernel = lowest},
    {.schema = "aten::amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor",
     .out = "amax.out",
     .infer = inferExtreme,
     .kernel = highest},
    {.schema = "aten::min(Tensor self) -> Tensor", .out = "min.unary_out", .infer = inferExtreme, .kernel = lowest},
    {.schema = "aten::max(Tensor self) -> Tensor", .out = "max.unary_out", .infer = inferExtreme, .kernel = highest},
    {.schema = "aten::any(Tensor self) -> Tensor", .out = "any.all_out", .infer = inferAny, .kernel = any},
    {.schema = "aten::any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor",
     .out = "any.out",
     .infer = inferAny,
     .kernel = any},
    {.schema = "aten::any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
     .out = "any.dims_out",
     .infer = inferAny,
     .kernel = any},
    {.schema = "aten::prod(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     .out = "prod.out",
     .infer = inferSum,
     .kernel = multiplyAll},
    {.schema = "aten::prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     .out = "prod.int_out",
     .infer = inferSum,
     .kernel = multiplyAll},
    {.schema = "aten::var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor",
     .out = "var.out",
     .infer = inferVariance,
     .kernel = variance},
    {.schema = "aten::var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
               "Tensor",
     .out = "var.correction_out",
     .infer = inferVariance,
     .kernel = variance},
    {.schema = "aten::var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
               "keepdim=False) -> (Tensor, Tensor)",
     .out = "var_mean.correction_out",
     .infer = inferVariance,
     .kernel = variance},
};

}  // namespace

std::span<const OpDef> reductionKernels() { return kReductions; }

}  // namespace ptec
