// Reductions over any set of dims.
#include <functional>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "ops/kernels/lanes.h"
#include "ops/kernels/planes.h"

namespace ptec {
namespace {

/// `combine` joins the `term` of each element to a total, which begins as `start`.
template <class Total, class Combine, class Term = std::identity>
struct Reducer {
  /// Four vectors of totals hide the latency of `combine`.
  static constexpr int kInVector = 32 / sizeof(Total), kAbreast = 4 * kInVector;

  /// Reduces a multiple of `kAbreast` elements to one vector of totals. Compilers vectorize it only if it stands alone.
  template <class T>
  [[gnu::noinline]] void reduceAbreast(const T* x, int64_t count, Total* vector) const {
    vectorized([=, *this] {
      std::array<Total, kAbreast> totals;
      totals.fill(start);
      for (int64_t i = 0; i < count; i += kAbreast) {
        for (int j = 0; j < kAbreast; ++j) totals[j] = join(totals[j], x[i + j]);
      }
      for (int j = 0; j < kInVector; ++j) {
        vector[j] = combine(combine(totals[j], totals[j + kInVector]),
                            combine(totals[j + 2 * kInVector], totals[j + 3 * kInVector]));
      }
    });
  }

  template <class T>
  Total joinRow(Total total, const T* x, int64_t count) const {
    int64_t whole = count / kAbreast * kAbreast;
    if (whole > 0) {
      std::array<Total, kInVector> vector;
      reduceAbreast(x, whole, vector.data());
      for (Total part : vector) total = combine(total, part);
    }
    for (int64_t i = whole; i < count; ++i) total = join(total, x[i]);
    return total;
  }

  template <class T>
  [[gnu::noinline]] void joinColumns(const T* x, int64_t rows, int64_t columns, int64_t rowStride,
                                     Total* totals) const {
    vectorized([=, *this] {
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < columns; ++c) totals[c] = join(totals[c], x[r * rowStride + c]);
      }
    });
  }

  template <class T>
  void joinPlane(const ReducedPlane& plane, const T* x, Total* totals) const {
    if (plane.reducesEachRow) {
      for (int64_t r = 0; r < plane.rows; ++r) totals[r] = joinRow(totals[r], x + r * plane.rowStride, plane.columns);
      return;
    }
    // Short rows fill the vectors only if several lie side by side.
    constexpr int64_t kShortRow = 16, kRowsAbreast = 16;
    int64_t done = 0;
    if (plane.columns < kShortRow && plane.columns == plane.rowStride && plane.rows >= 4 * kRowsAbreast) {
      std::array<Total, kShortRow * kRowsAbreast> wide;
      int64_t width = plane.columns * kRowsAbreast;
      std::fill_n(wide.begin(), width, start);
      joinColumns(x, plane.rows / kRowsAbreast, width, width, wide.data());
      for (int64_t c = 0; c < width; ++c) totals[c % plane.columns] = combine(totals[c % plane.columns], wide[c]);
      done = plane.rows / kRowsAbreast * kRowsAbreast;
    }
    joinColumns(x + done * plane.rowStride, plane.rows - done, plane.columns, plane.rowStride, totals);
  }

  /// The total for each of the call's results.
  template <class T>
  std::span<Total> reduce(const Kernel& k, const T* input) const {
    std::span totals(k.scratch<Total>(k.out().numel()), k.out().numel());
    std::ranges::fill(totals, start);
    forEachReducedPlane(k, k.input().sizes, reducedDims(k), [&](const ReducedPlane& plane) {
      joinPlane(plane, input + plane.input, &totals[plane.result]);
    });
    return totals;
  }

  template <class T>
  Total join(Total total, T x) const {
    return combine(total, static_cast<Total>(term(x)));
  }

  Total start;
  Combine combine{};
  Term term{};
};

template <class Total>
void storeTotals(const Kernel& k, std::span<Total> totals) {
  convertElements(dtypeOf<Total>(), totals.data(), 1, k.out().dtype, k.out().data, std::ssize(totals));
}

/// Calls `body` with the input's elements, which are first cast to the result's dtype, as PyTorch does.
template <Domain domain, class Body>
void withCastInput(const Kernel& k, Body body) {
  withComputeType<domain>(k.out().dtype,
                          [&]<class T>(T) { body(elements<T>(k, k.converted(k.input(), k.out().dtype))); });
}

/// Floats are summed in double.
template <class T, class Term = std::identity>
using Adder = Reducer<std::conditional_t<std::is_integral_v<T>, T, double>, std::plus<>, Term>;

void sum(Kernel& k) {
  withCastInput<Numbers>(k, [&]<class T>(const T* x) { storeTotals(k, Adder<T>{0}.reduce(k, x)); });
}

void mean(Kernel& k) {
  withCastInput<Floats>(k, [&]<class T>(const T* x) {
    std::span<double> means = Adder<T>{0}.reduce(k, x);
    int64_t terms = k.input().numel() / std::max<int64_t>(std::ssize(means), 1);
    for (double& total : means) total /= static_cast<double>(terms);
    storeTotals(k, means);
  });
}

constexpr auto kSquare = [](auto x) { return x * x; };
constexpr auto kZeroForNaN = [](auto x) { return isNaN(x) ? 0 : x; };

template <class Term>
void sumOfTerms(Kernel& k) {
  withCastInput<Floats>(k, [&]<class T>(const T* x) { storeTotals(k, Adder<T, Term>{0}.reduce(k, x)); });
}

void multiplyAll(Kernel& k) {
  withCastInput<Numbers>(k,
                         [&]<class T>(const T* x) { storeTotals(k, Reducer<T, std::multiplies<>>{1}.reduce(k, x)); });
}

/// An extreme needs no more bits than the elements have, and widening these would take most of the time.
template <class Body>
void withNarrowInput(const Kernel& k, Body body) {
  if (k.input().dtype == DType::I32) return body(k.input().as<int32_t>());
  if (k.input().dtype == DType::U8) return body(k.input().as<uint8_t>());
  withCastInput<Numbers>(k, body);
}

void lowest(Kernel& k) {
  withNarrowInput(
      k, [&]<class T>(const T* x) { storeTotals(k, Reducer<T, decltype(kMinimum)>{kHighest<T>}.reduce(k, x)); });
}

void highest(Kernel& k) {
  withNarrowInput(
      k, [&]<class T>(const T* x) { storeTotals(k, Reducer<T, decltype(kMaximum)>{kLowest<T>}.reduce(k, x)); });
}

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
  std::span<uint8_t> found = Reducer<uint8_t, std::bit_or<>>{0}.reduce(k, flags.as<uint8_t>());
  convertElements(DType::Bool, found.data(), 1, k.out().dtype, k.out().data, std::ssize(found));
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
    {.schema = "ptec::sum_of_squares(Tensor self, int[] dim, bool keepdim) -> Tensor",
     .out = "ptec::sum_of_squares.out",
     .traits = HasStockForm,
     .infer = inferMean,
     .kernel = sumOfTerms<decltype(kSquare)>},
    {.schema = "ptec::sum_of_numbers(Tensor self, int[] dim, bool keepdim) -> Tensor",
     .out = "ptec::sum_of_numbers.out",
     .traits = HasStockForm,
     .infer = inferMean,
     .kernel = sumOfTerms<decltype(kZeroForNaN)>},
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
