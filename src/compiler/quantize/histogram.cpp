#include "compiler/quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/ir/quantized.h"

namespace ptec {
namespace {

/// Leaves the sign, the exponent and four bits more.
constexpr int kDroppedBits = 19;

double middleOf(uint32_t bin) { return std::bit_cast<float>(bin << kDroppedBits | 1U << (kDroppedBits - 1)); }

}  // namespace

Histogram::Histogram() : counts_(size_t{1} << (32 - kDroppedBits)) {}

void Histogram::add(float value) {
  if (value == 0) return;  // Every grid has it.
  ++counts_[std::bit_cast<uint32_t>(value) >> kDroppedBits];
  lowest_ = std::min(lowest_, value);
  highest_ = std::max(highest_, value);
}

std::pair<float, float> Histogram::bestRange() const {
  std::vector<std::pair<double, double>> bins;
  for (uint32_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] > 0) bins.emplace_back(std::clamp<double>(middleOf(bin), lowest_, highest_), counts_[bin]);
  }
  auto errorWithin = [&](double low, double high) {
    double step = (high - low) / (QuantizationGrid::kMax - QuantizationGrid::kMin);
    double error = 0;
    for (auto [value, count] : bins) {
      double clipped = value - std::clamp(value, low, high);
      error += count * (clipped * clipped + step * step / 12);
    }
    return error;
  };

  // No more than half of either side is cut: what is rare in a few samples may still matter to the model.
  constexpr int kParts = 20;
  std::pair<float, float> best;
  double least = std::numeric_limits<double>::infinity();
  for (int below = kParts; below >= kParts / 2; --below) {
    for (int above = kParts; above >= kParts / 2; --above) {
      float low = lowest_ / kParts * static_cast<float>(below);
      float high = highest_ / kParts * static_cast<float>(above);
      double error = errorWithin(low, high);
      if (error < least) {
        least = error;
        best = {low, high};
      }
    }
  }
  return best;
}

}  // namespace ptec
