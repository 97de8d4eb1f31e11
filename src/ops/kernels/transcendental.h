// Kernels for functions whose exact form is too slow to call for each float32.
#pragma once

#include "ops/kernels/elementwise.h"
#include "ops/kernels/quick_math.h"

namespace ptec {

/// A function of the operator's first two arguments, or of the first alone.
using ExactFunction = double (*)(double, double);

/// Applies `exact` to the first `arity` arguments. The cost lies in the function, so all of them share one loop.
void mapExactly(const Kernel& k, size_t arity, ExactFunction exact);
/// The same, but float32 goes through `approximate`, and only the elements for which that gives NaN through `exact`.
void mapApproximately(const Kernel& k, size_t arity, ElementLoop approximate, ExactFunction exact);

template <float (*approximate)(float), double (*exact)(double)>
void transcendental(Kernel& k) {
  auto loop = [](const void* const* in, void* results, int count) {
    vectorized([x = static_cast<const float*>(in[0]), y = static_cast<float*>(results), count] {
      for (int i = 0; i < count; ++i) y[i] = approximate(x[i]);
    });
  };
  mapApproximately(k, 1, loop, [](double x, double) { return exact(x); });
}

template <float (*approximate)(float, float), ExactFunction exact>
void transcendentalOfTwo(Kernel& k) {
  auto loop = [](const void* const* in, void* results, int count) {
    const auto* a = static_cast<const float*>(in[0]);
    const auto* b = static_cast<const float*>(in[1]);
    vectorized([a, b, y = static_cast<float*>(results), count] {
      for (int i = 0; i < count; ++i) y[i] = approximate(a[i], b[i]);
    });
  };
  mapApproximately(k, 2, loop, exact);
}

}  // namespace ptec
