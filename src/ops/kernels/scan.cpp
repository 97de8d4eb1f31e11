// Running sums, products and extremes, and differences, along one dim.
#include <functional>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

/// Calls `step(state, offset, position)` for each element, with one state for each lane, in the order of memory.
template <class State, class Step>
void scanLanes(const Kernel& k, State start, Step step) {
  if (k.out().numel() == 0) return;
  const Axis axis(k.out(), k.dim());
  auto* states = k.scratch<State>(axis.inner);
  for (int64_t outer = 0; outer < axis.outer; ++outer) {
    int64_t offset = outer * axis.size * axis.inner;
    if (axis.inner == 1) {
      State state = start;  // Stays in a register.
      for (int64_t i = 0; i < axis.size; ++i) step(state, offset + i, i);
      continue;
    }
    std::fill_n(states, axis.inner, start);
    for (int64_t i = 0; i < axis.size; ++i) {
      for (int64_t lane = 0; lane < axis.inner; ++lane) step(states[lane], offset + i * axis.inner + lane, i);
    }
  }
}

/// The input is first cast to the result's dtype, and floats are accumulated in double, as PyTorch does.
template <Domain domain, class Combine>
void accumulateLanes(const Kernel& k, double start, Combine combine) {
  withComputeType<domain>(k.out().dtype, [&]<class T>(T) {
    using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
    const T* x = elements<T>(k, k.converted(k.input(), k.out().dtype));
    Result<T> result(k);
    scanLanes(k, static_cast<Total>(start), [=, y = result.data()](Total& total, int64_t at, int64_t /*position*/) {
      total = combine(total, static_cast<Total>(x[at]));
      y[at] = static_cast<T>(total);
    });
  });
}

Types inferAccumulation(const Args& a) {
  a.dim();  // Refuses a dim that is out of range.
  return {a.self().with(a.dtypeOr(isFloat(a.self().dtype) ? a.self().dtype : DType::I64))};
}

Types inferLogCumSumExp(const Args& a) {
  checkFloat(a.self());
  return inferAccumulation(a);
}

double logOfSumOfExps(double a, double b) {
  double larger = kMaximum(a, b);
  return std::isinf(larger) ? larger : larger + math::log1p(math::exp(-std::abs(a - b)));
}

Types inferRunningExtreme(const Args& a) {
  a.dim();  // Refuses a dim that is out of range.
  return {a.self().with(a.self().dtype), a.self().with(DType::I64)};
}

/// Among equals the later element wins, and so does a NaN.
template <class Replaces>
void runningExtreme(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    using Best = std::pair<T, int64_t>;
    const T* x = elements<T>(k, k.input());
    Result<T> values(k);
    auto* indices = k.out(1).as<int64_t>();
    scanLanes(k, Best(), [=, y = values.data()](Best& best, int64_t at, int64_t position) {
      if (position == 0 || isNaN(x[at]) || Replaces()(x[at], best.first)) best = {x[at], position};
      y[at] = best.first;
      indices[at] = best.second;
    });
  });
}

Types inferDifference(const Args& a) {
  check(a.self().rank() > 0, "a rank-0 tensor has no differences");
  Shape shape = a.self().shape;
  shape[a.dim()] = max(shape[a.dim()] - 1, 0);
  return {a.self().with(shape)};
}

void subtractNeighbours(Kernel& k) {
  if (k.out().numel() == 0) return;
  const Axis axis(k.out(), k.dim());
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Result<T> result(k);
    vectorized([axis, input = elements<T>(k, k.input()), output = result.data()] {
      for (int64_t outer = 0; outer < axis.outer; ++outer) {
        const T* x = input + outer * (axis.size + 1) * axis.inner;
        T* y = output + outer * axis.size * axis.inner;
        for (int64_t i = 0; i < axis.size * axis.inner; ++i) y[i] = x[i + axis.inner] - x[i];
      }
    });
  });
}

constexpr OpDef kScans[] = {
    {.schema = "aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
     .out = "cumsum.out",
     .infer = inferAccumulation,
     .kernel = [](Kernel& k) { accumulateLanes<Numbers>(k, 0, std::plus()); }},
    {.schema = "aten::cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
     .out = "cumprod.out",
     .traits = HasStockForm,
     .infer = inferAccumulation,
     .kernel = [](Kernel& k) { accumulateLanes<Numbers>(k, 1, std::multiplies()); }},
    {.schema = "aten::logcumsumexp(Tensor self, int dim) -> Tensor",
     .out = "logcumsumexp.out",
     .traits = HasStockForm,
     .infer = inferLogCumSumExp,
     .kernel = [](Kernel& k) { accumulateLanes<Floats>(k, -math::kInfinity, logOfSumOfExps); }},
    {.schema = "aten::cummax(Tensor self, int dim) -> (Tensor, Tensor)",
     .out = "cummax.out",
     .traits = HasStockForm,
     .infer = inferRunningExtreme,
     .kernel = runningExtreme<std::greater_equal<>>},
    {.schema = "aten::cummin(Tensor self, int dim) -> (Tensor, Tensor)",
     .out = "cummin.out",
     .traits = HasStockForm,
     .infer = inferRunningExtreme,
     .kernel = runningExtreme<std::less_equal<>>},
    {.schema = "ptec::difference(Tensor self, int dim) -> Tensor",
     .out = "ptec::difference.out",
     .traits = HasStockForm,
     .infer = inferDifference,
     .kernel = subtractNeighbours},
};

}  // namespace

std::span<const OpDef> scanKernels() { return kScans; }

}  // namespace ptec
