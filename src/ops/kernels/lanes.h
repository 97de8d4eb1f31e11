// Softmax and the norms see their input as lanes: one contiguous run of elements for each result.
#pragma once

#include "ops/kernels/strided.h"

namespace ptec {

template <class T>
struct Lanes {
  /// Moves the dims in `reduced` to the end, copying only if they are not there already.
  Lanes(const Kernel& k, const Tensor& tensor, DimSet reduced) {
    Dims order;
    for (int d = 0; d < tensor.rank(); ++d) {
      if (reduced[d]) continue;
      order.push_back(d);
      count *= tensor.sizes[d];
    }
    for (int d = 0; d < tensor.rank(); ++d) {
      if (!reduced[d]) continue;
      order.push_back(d);
      length *= tensor.sizes[d];
    }
    Tensor input = k.converted(tensor, dtypeOf<T>());
    data = input.as<T>();
    if (std::ranges::is_sorted(order)) return;
    data = k.scratch<T>(tensor.numel());
    Strided(input).permute(order).read({input.dtype, {}, data});
  }

  std::span<const T> operator[](int64_t lane) const { return {data + lane * length, static_cast<size_t>(length)}; }

  int64_t count = 1, length = 1;
  T* data;
};

/// Adds `f(x)` over `values` in a fixed order, in several running sums so that the loop vectorizes.
template <class Sum, class T, class F>
[[gnu::always_inline]] inline Sum sumOf(std::span<const T> values, F f) {
  constexpr size_t kSums = 8;
  std::array<Sum, kSums> sums{};
  size_t whole = values.size() / kSums * kSums;
  for (size_t i = 0; i < whole; i += kSums) {
    for (size_t j = 0; j < kSums; ++j) sums[j] += f(values[i + j]);
  }
  for (size_t i = whole; i < values.size(); ++i) sums[i - whole] += f(values[i]);
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/// Floats are summed in double.
template <class T>
[[gnu::always_inline]] inline auto sumOf(std::span<const T> values) {
  return sumOf<std::conditional_t<std::is_integral_v<T>, T, double>>(values, [](T x) { return x; });
}

}  // namespace ptec
