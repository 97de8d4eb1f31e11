#include "ops/kernels/transcendental.h"

namespace ptec {
namespace {

/// A function of one argument is given that one twice.
std::array<Tensor, 2> leadingArguments(const Kernel& k, size_t arity) {
  return {k.tensorOrNumber(k.all()[0]), k.tensorOrNumber(k.all()[arity - 1])};
}

bool holdsNaN(const float* values, int count) {
  return vectorized([=] {
    int found = 0;
    for (int i = 0; i < count; ++i) found |= isNaN(values[i]) ? -1 : 0;
    return found != 0;
  });
}

}  // namespace

void mapExactly(const Kernel& k, size_t arity, ExactFunction exact) {
  mapBlocks(k, leadingArguments(k, arity), DType::F64, DType::F64, [&](const void* const* in, void* out, int count) {
    const auto* a = static_cast<const double*>(in[0]);
    std::transform(a, a + count, static_cast<const double*>(in[1]), static_cast<double*>(out), exact);
  });
}

void mapApproximately(const Kernel& k, size_t arity, ElementLoop approximate, ExactFunction exact) {
  if (k.out().dtype != DType::F32) return mapExactly(k, arity, exact);
  mapBlocks(k, leadingArguments(k, arity), DType::F32, DType::F32, [&](const void* const* in, void* out, int count) {
    approximate(in, out, count);
    auto* results = static_cast<float*>(out);
    if (!holdsNaN(results, count)) return;
    const auto* a = static_cast<const float*>(in[0]);
    const auto* b = static_cast<const float*>(in[1]);
    for (int i = 0; i < count; ++i) {
      if (isNaN(results[i])) results[i] = static_cast<float>(exact(a[i], b[i]));
    }
  });
}

}  // namespace ptec
