#include "backends/xnnpack/delegate/vector/depthwise.h"
#include "backends/xnnpack/delegate/vector/product.h"
#include "backends/xnnpack/delegate/vector/winograd.h"

namespace ptec::xnn::run {
namespace {

void activate(Activation activation, const float* x, float* y, size_t count) {
  activateRows(activation, x, y, 1, 0, count);
}

/// Combines the lanes pairwise.
template <class Combine>
PTEC_INLINE float reduce(Vec v, Combine combine) {
  float lanes[2 * kLanes];
  PTEC_UNROLL
  for (size_t half = kLanes / 2; half > 0; half /= 2) {
    store(lanes, v);
    store(lanes + kLanes, v);
    v = combine(v, load(lanes + half));
  }
  return v[0];
}

float exponentiate(float* row, size_t count, float scale, const float* mask) {
  constexpr float kLowest = -__builtin_inff();
  Vec top = splat(kLowest), total{}, positions{};
  PTEC_UNROLL
  for (size_t i = 0; i < kLanes; ++i) positions[i] = static_cast<float>(i);
  for (size_t i = 0; i < count; i += kLanes) {
    Vec x = mask ? madd(load(row + i), scale, load(mask + i)) : load(row + i) * scale;
    if (count - i < kLanes) x = positions < static_cast<float>(count - i) ? x : splat(kLowest);
    store(row + i, x);
    top = atLeast(top, x);
  }
  float highest = reduce(top, atLeast);
  for (size_t i = 0; i < count; i += kLanes) {
    Vec y = exp(load(row + i) - highest);
    store(row + i, y);
    total += y;
  }
  return reduce(total, [](Vec a, Vec b) { return a + b; });
}

}  // namespace

const VectorKernels PTEC_KERNELS = {
    .lanes = kLanes,
    .panelWidth = kTileVectors * kLanes,
    .tileRows = kTileRows,
    .multiply = multiply,
    .pack = pack,
    .depthwise = depthwise,
    .activate = activate,
    .exponentiate = exponentiate,
    .gather = gather,
    .winograd2 = kWinograd<2>,
    .winograd4 = kWinograd<4>,
};

}  // namespace ptec::xnn::run
