// Softmax and layer norm.
#include "ops/kernels/families.h"
#include "ops/kernels/lanes.h"
#include "support/math.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

Types inferSoftmax(const Args& a) {
  checkFloat(a.self());
  a.dim();  // Refuses a dim that is out of range.
  return {a.self().with(a.flag("half_to_float") ? DType::F32 : a.self().dtype)};
}

/// It may miss a NaN, which spreads to the whole lane through the sum anyway.
template <class T>
[[gnu::always_inline]] inline T largestOf(std::span<const T> x) {
  constexpr size_t kAbreast = 16;
  std::array<T, kAbreast> tops;
  tops.fill(x[0]);
  size_t i = 0;
  for (; i + kAbreast <= x.size(); i += kAbreast) {
    for (size_t j = 0; j < kAbreast; ++j) tops[j] = tops[j] > x[i + j] ? tops[j] : x[i + j];
  }
  T top = std::ranges::max(tops);
  for (; i < x.size(); ++i) top = std::max(top, x[i]);
  return top;
}

template <bool logarithmic, class T>
[[gnu::always_inline]] inline void softmaxLane(std::span<const T> x, T* y) {
  T top = largestOf(x);
  for (size_t i = 0; i < x.size(); ++i) y[i] = math::exp(x[i] - top);
  double total = sumOf(std::span<const T>(y, x.size()));
  auto factor = static_cast<T>(logarithmic ? math::log(total) : 1 / total);
  for (size_t i = 0; i < x.size(); ++i) y[i] = logarithmic ? x[i] - top - factor : y[i] * factor;
}

/// How many neighbouring lanes fill a vector, and how many are worked on together.
constexpr int64_t kNarrowestStrip = 8, kWidestStrip = 256;

/// The same for `width` lanes that lie side by side, along an outer dim.
template <bool logarithmic, class T>
[[gnu::always_inline]] inline void softmaxStrip(const T* x, T* y, Axis axis, int64_t width) {
  int64_t end = axis.size * axis.inner;
  std::array<T, kWidestStrip> tops, factors;
  std::array<double, kWidestStrip> totals{};
  std::copy_n(x, width, tops.begin());
  for (int64_t row = 0; row < end; row += axis.inner) {
    for (int64_t i = 0; i < width; ++i) tops[i] = tops[i] > x[row + i] ? tops[i] : x[row + i];
  }
  for (int64_t row = 0; row < end; row += axis.inner) {
    for (int64_t i = 0; i < width; ++i) y[row + i] = math::exp(x[row + i] - tops[i]);
    for (int64_t i = 0; i < width; ++i) totals[i] += y[row + i];
  }
  for (int64_t i = 0; i < width; ++i) factors[i] = static_cast<T>(logarithmic ? math::log(totals[i]) : 1 / totals[i]);
  for (int64_t row = 0; row < end; row += axis.inner) {
    for (int64_t i = 0; i < width; ++i)
      y[row + i] = logarithmic ? x[row + i] - tops[i] - factors[i] : y[row + i] * factors[i];
  }
}

template <bool logarithmic, class T>
void softmaxByStrips(const Kernel& k, Axis axis) {
  const T* input = elements<T>(k, k.input());
  int64_t strips = (axis.inner + kWidestStrip - 1) / kWidestStrip;
  k.forRanges(axis.outer * strips, 8 * axis.size * std::min(axis.inner, kWidestStrip), [&](int64_t begin, int64_t end) {
    for (int64_t strip = begin; strip < end; ++strip) {
      int64_t left = strip % strips * kWidestStrip;
      int64_t start = strip / strips * axis.size * axis.inner + left;
      vectorized([=, y = k.out().as<T>()] {
        softmaxStrip<logarithmic>(input + start, y + start, axis, std::min(kWidestStrip, axis.inner - left));
      });
    }
  });
}

template <bool logarithmic>
void softmax(Kernel& k) {
  const Tensor& out = k.out();
  if (out.numel() == 0) return;
  withComputeType<Floats>(out.dtype, [&]<class T>(T) {
    Axis axis(out, k.dim());
    if (axis.inner >= kNarrowestStrip) return softmaxByStrips<logarithmic, T>(k, axis);
    Lanes<T> lanes(k, k.input(), reducedDims(k));
    T* results = axis.inner == 1 ? out.as<T>() : k.scratch<T>(out.numel());
    k.forRanges(lanes.count, 8 * lanes.length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        vectorized([x = lanes[i], y = results + i * lanes.length] { softmaxLane<logarithmic>(x, y); });
    });
    if (axis.inner > 1) Strided({out.dtype, {axis.outer, axis.inner, axis.size}, results}).permute({0, 2, 1}).read(out);
  });
}

Types inferLayerNorm(const Args& a) {
  const Type& input = a.self();
  const Shape& normalized = a.syms("normalized_shape");
  checkFloat(input);
  int64_t first = input.rank() - std::ssize(normalized);
  check(
      first >= 0 && !normalized.empty() && mayEqual(Shape(input.shape.begin() + first, input.shape.end()), normalized),
      "{} does not end in the normalized shape {}", input, normalized);
  for (std::string_view name : {"weight", "bias"}) {
    check(!a.has(name) || mayEqual(a.type(name).shape, normalized), "`{}` must have the shape {}", name, normalized);
  }
  Shape statistics = input.shape;
  std::fill(statistics.begin() + first, statistics.end(), 1);
  return {input, input.with(statistics), input.with(statistics)};
}

/// Returns the mean, and the reciprocal of the deviation.
template <class T>
[[gnu::always_inline]] inline std::pair<T, T> normalizeRow(std::span<const T> x, const T* weight, const T* bias,
                                                           double epsilon, T* y) {
  auto count = static_cast<double>(x.size());
  auto mean = static_cast<T>(sumOf(x) / count);
  // Sums in T are quicker, and over a short run they do not drift.
  constexpr size_t kRun = 1024;
  double squares = 0;
  for (size_t first = 0; first < x.size(); first += kRun) {
    squares += sumOf<T>(x.subspan(first, std::min(kRun, x.size() - first)),
                        [mean](T value) { return (value - mean) * (value - mean); });
  }
  auto scale = static_cast<T>(1 / std::sqrt(squares / count + epsilon));
  for (size_t i = 0; i < x.size(); ++i) {
    T value = (x[i] - mean) * scale;
    if (weight) value *= weight[i];
    y[i] = bias ? value + bias[i] : value;
  }
  return {mean, scale};
}

void layerNorm(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    int64_t rows = k.out(1).numel();
    auto length = static_cast<size_t>(k.integers("normalized_shape").product());
    const T* input = elements<T>(k, k.input());
    const T* weight = elements<T>(k, k["weight"]);
    const T* bias = elements<T>(k, k["bias"]);
    double epsilon = k.number("eps");
    k.forRanges(rows, static_cast<int64_t>(4 * length), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        auto [mean, scale] = vectorized([=, y = k.out().as<T>() + row * length] {
          return normalizeRow<T>({input + row * length, length}, weight, bias, epsilon, y);
        });
        k.out(1).as<T>()[row] = length > 0 ? mean : 0;
        k.out(2).as<T>()[row] = scale;
      }
    });
  });
}

constexpr OpDef kNorms[] = {
    {.schema = "aten::_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
     .out = "_softmax.out",
     .infer = inferSoftmax,
     .kernel = softmax</*logarithmic=*/false>},
    {.schema = "aten::_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
     .out = "_log_softmax.out",
     .infer = inferSoftmax,
     .kernel = softmax</*logarithmic=*/true>},
    {.schema = "aten::native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, float "
               "eps) -> (Tensor, Tensor, Tensor)",
     .out = "native_layer_norm.out",
     .infer = inferLayerNorm,
     .kernel = layerNorm},
};

}  // namespace

std::span<const OpDef> normKernels() { return kNorms; }

}  // namespace ptec
