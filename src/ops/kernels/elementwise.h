// Turns a function of one element into a kernel. Broadcasting, dtype conversion and threading are
// compiled once; only the innermost loop is compiled for each operator.
#pragma once

#include <limits>

#include "ptec/ops/kernel.h"
#include "support/vectorized.h"

namespace ptec {

constexpr size_t kMaxElementwiseInputs = 4;

/// Computes `count` results from as many consecutive elements of each input.
using ElementLoop = FunctionRef<void(const void* const* inputs, void* results, int count)>;

/// Feeds `loop` blocks of `inputs` converted to `compute`, and stores what it gives, as `produced`, in `k.out()`.
void mapBlocks(const Kernel& k, std::span<const Tensor> inputs, DType compute, DType produced, ElementLoop loop);

/// The dtype in which a pointwise call computes.
DType pointwiseComputeType(const Kernel& k);

/// Whether `dtype` holds each of the call's arguments exactly.
bool holdsArguments(const Kernel& k, DType dtype);

/// Applies `f` to the elements of `inputs`, converted to `compute` and read as `T`.
template <class T, DType compute = dtypeOf<T>(), size_t N, class F>
void mapElementsAs(const Kernel& k, const std::array<Tensor, N>& inputs, F f) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    using R = std::conditional_t<std::is_same_v<decltype(f((void(I), T{})...)), bool>, bool, T>;
    mapBlocks(k, inputs, compute, dtypeOf<R>(), [&](const void* const* in, void* results, int count) {
      const std::array<const T*, N> x{static_cast<const T*>(in[I])...};
      vectorized([f, x, y = static_cast<R*>(results), count] {
        for (int i = 0; i < count; ++i) y[i] = static_cast<R>(f(x[I][i]...));
      });
    });
  }(std::make_index_sequence<N>());
}

/// The same, in the call's compute type.
template <Domain domain, size_t N, class F>
void mapElements(const Kernel& k, const std::array<Tensor, N>& inputs, F f) {
  DType dtype = pointwiseComputeType(k);
  if constexpr ((domain & AnyWidthIntegers) == AnyWidthIntegers) {
    if (dtype == DType::I32 && holdsArguments(k, dtype)) return mapElementsAs<int32_t>(k, inputs, f);
    if (dtype == DType::U8 && holdsArguments(k, dtype)) return mapElementsAs<uint8_t>(k, inputs, f);
  }
  withComputeType<domain>(dtype, [&]<class T>(T) { mapElementsAs<T>(k, inputs, f); });
}

/// The operator's first `N` arguments, be they tensors or numbers.
template <size_t N>
std::array<Tensor, N> firstArguments(const Kernel& k) {
  std::array<Tensor, N> inputs;
  for (size_t i = 0; i < N; ++i) inputs[i] = k.tensorOrNumber(k.all()[i]);
  return inputs;
}

/// A kernel that applies `f` to them.
template <size_t N, Domain domain, auto f>
void elementwise(Kernel& k) {
  mapElements<domain>(k, firstArguments<N>(k), f);
}

template <Domain domain, auto f>
constexpr KernelFn unary = elementwise<1, domain, f>;
template <Domain domain, auto f>
constexpr KernelFn binary = elementwise<2, domain, f>;
template <Domain domain, auto f>
constexpr KernelFn ternary = elementwise<3, domain, f>;

template <class T>
bool isNaN(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): also compiles for integers
}

/// Unlike std::min and std::max, these give NaN if either side is NaN.
constexpr auto kMinimum = [](auto a, auto b) { return a < b || isNaN(a) ? a : b; };
constexpr auto kMaximum = [](auto a, auto b) { return a > b || isNaN(a) ? a : b; };

/// Where a search for a minimum, or for a maximum, starts.
template <class T>
constexpr T kHighest = std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
template <class T>
constexpr T kLowest = std::is_integral_v<T> ? std::numeric_limits<T>::min() : -kHighest<T>;

}  // namespace ptec
