#include "cpu/steps/winograd_limits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/panels.h"

namespace ptec::cpu {
namespace {

/// Judges one output's taps by those of its first inputs, which keeps loading quick.
bool looksDesigned(const float* taps, size_t inputs) {
  constexpr size_t kSampledInputs = 16, kSamples = 9 * kSampledInputs;
  std::array<float, kSamples> sample;
  for (size_t tap = 0; tap < 9; ++tap) std::copy_n(taps + tap * inputs, kSampledInputs, &sample[tap * kSampledInputs]);
  float largest = 0;
  for (float& x : sample) {
    x = std::abs(x);
    largest = std::max(largest, x);
  }
  if (largest == 0) return std::any_of(taps, taps + 9 * inputs, [](float x) { return x != 0; });

  // Adding this rounds to a multiple of 1/256.
  constexpr float kRounder = 0x1p15F;
  size_t zeros = 0, atLargest = 0, onGrid = 0;
  for (float x : sample) {
    zeros += x == 0;
    atLargest += x == largest;
    onGrid += x + kRounder - kRounder == x;
  }
  return zeros >= kSamples / 3 || atLargest >= kSampledInputs || onGrid == kSamples;
}

}  // namespace

bool filterSuitsWinograd(const TensorInfo& filter) {
  size_t inputs = filter.sizes[3];
  Panels outputs{.columns = static_cast<size_t>(filter.sizes[0]), .width = 1, .lanes = 1};
  bool isDesigned = false;
  outputs.read(filter.contents.value(), 9 * inputs * sizeof(float), [&](size_t, size_t count, const uint8_t* rows) {
    for (size_t i = 0; i < count; ++i) {
      isDesigned |= looksDesigned(reinterpret_cast<const float*>(rows) + i * 9 * inputs, inputs);
    }
  });
  return !isDesigned;
}

bool patchSuitsWinograd(const float* peaks, const Patch& patch, size_t tile) {
  // Beyond these the transforms could overflow or underflow.
  constexpr float kLargest = 0x1p80F, kSmallest = 0x1p-80F;
  // A window loses precision in proportion to how much larger the other pixels of its tile are.
  constexpr float kWidestRatio = 32;
  auto peakAt = [&](size_t y, size_t x) { return peaks[(y - patch.top) * patch.rowStride + (x - patch.left)]; };
  float highest = 0, lowest = kLargest;
  for (size_t y = patch.top; y < patch.bottom; ++y) {
    for (size_t x = patch.left; x < patch.right; ++x) {
      float peak = peakAt(y, x);
      if (std::isnan(peak)) return false;
      highest = std::max(highest, peak);
      lowest = std::min(lowest, peak);
    }
  }
  if (highest > kLargest || (highest > 0 && highest < kSmallest)) return false;
  if (lowest * kWidestRatio >= highest) return true;

  // A small pixel does no harm if each 3 x 3 window has a large one.
  for (size_t top = 0; top < std::min(tile, patch.bottom); ++top) {
    for (size_t left = 0; left < std::min(tile, patch.right); ++left) {
      float window = 0;
      for (size_t y = std::max(top, patch.top); y < std::min(top + 3, patch.bottom); ++y) {
        for (size_t x = std::max(left, patch.left); x < std::min(left + 3, patch.right); ++x) {
          window = std::max(window, peakAt(y, x));
        }
      }
      if (window * kWidestRatio < highest) return false;
    }
  }
  return true;
}

}  // namespace ptec::cpu
