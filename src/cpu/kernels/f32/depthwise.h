// Depthwise convolutions, a few neighbouring pixels at a time.
#pragma once

#include "cpu/kernels/f32/activations.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// Neighbouring results share the pixels that they load. The usual image sizes are multiples of seven.
constexpr size_t kDepthwisePixels = kLanes == 16 ? 7 : 4;

/// Pixels from `x` on, of every channel. Only at an edge can a pixel lie outside the image or the result.
template <size_t Kernel, size_t Stride, bool atEdge>
void depthwisePixels(const DepthwiseRow& p, size_t x) {
  const size_t channels = p.channels, width = p.width;
  const size_t first = x * Stride - p.padding;
  const size_t room = p.resultWidth - x;
  const Vec low = splat(p.epilogue.min), high = splat(p.epilogue.max);
  for (size_t c = 0; c < channels; c += kLanes) {
    Vec sums[kDepthwisePixels];
    PTEC_UNROLL
    for (Vec& sum : sums) sum = load(p.epilogue.bias + c);
    for (size_t ky = 0; ky < Kernel; ++ky) {
      if (!p.rows[ky]) continue;
      const float* row = p.rows[ky] + c;
      Vec weights[Kernel];
      PTEC_UNROLL
      for (size_t kx = 0; kx < Kernel; ++kx) weights[kx] = load(p.filter + (ky * Kernel + kx) * channels + c);
      PTEC_UNROLL
      for (size_t j = 0; j < (kDepthwisePixels - 1) * Stride + Kernel; ++j) {
        if (atEdge && first + j >= width) continue;  // Left of the image, the unsigned index wraps round.
        Vec pixel = load(row + (first + j) * channels);
        PTEC_UNROLL
        for (size_t i = 0; i < kDepthwisePixels; ++i) {
          if (j >= i * Stride && j - i * Stride < Kernel) sums[i] = madd(pixel, weights[j - i * Stride], sums[i]);
        }
      }
    }
    PTEC_UNROLL
    for (size_t i = 0; i < kDepthwisePixels; ++i) {
      if (atEdge && i >= room) continue;
      storeSome(p.result + (x + i) * channels + c, atMost(atLeast(sums[i], low), high), channels - c);
    }
  }
}

template <size_t Kernel, size_t Stride>
void depthwiseRow(const DepthwiseRow& p) {
  for (size_t x = 0; x < p.resultWidth; x += kDepthwisePixels) {
    bool isInside = x * Stride >= p.padding && x + kDepthwisePixels <= p.resultWidth &&
                    (x + kDepthwisePixels - 1) * Stride + Kernel <= p.width + p.padding;
    if (isInside) {
      depthwisePixels<Kernel, Stride, /*atEdge=*/false>(p, x);
    } else {
      depthwisePixels<Kernel, Stride, /*atEdge=*/true>(p, x);
    }
    float* pixels = p.result + x * p.channels;
    size_t count = smaller(kDepthwisePixels, p.resultWidth - x) * p.channels;
    activateRows(p.epilogue.activation, pixels, pixels, /*rows=*/1, /*stride=*/0, count);
  }
}

inline void depthwise(const DepthwiseRow& p) {
  constexpr void (*kRows[3][2])(const DepthwiseRow&) = {{depthwiseRow<3, 1>, depthwiseRow<3, 2>},
                                                        {depthwiseRow<5, 1>, depthwiseRow<5, 2>},
                                                        {depthwiseRow<7, 1>, depthwiseRow<7, 2>}};
  kRows[p.kernel / 2 - 1][p.stride - 1](p);
}

}  // namespace
}  // namespace ptec::cpu
