#include "ptec/service/compare.h"

#include "support/complex.h"
#include "support/math.h"

namespace ptec {
namespace {

double decibels(double signal, double noise) { return noise == 0 ? math::kInfinity : 10 * math::log10(signal / noise); }

/// The magnitude above which values are giants, and the one by which the others' errors are measured.
struct Scale {
  double giantsAbove = math::kInfinity, ordinary = 0;
};

/// Giants lie above the lowest run of empty octaves, all that is below 1 counting as one octave.
Scale scaleOf(std::span<const double> values) {
  constexpr int kEmptyOctaves = 6;
  std::vector<double> largestByOctave(std::numeric_limits<double>::max_exponent + 1, -1);
  double largest = 0;
  for (double value : values) {
    if (!std::isfinite(value)) continue;
    double magnitude = std::abs(value);
    double& known = largestByOctave[magnitude < 1 ? 0 : std::ilogb(magnitude) + 1];
    known = std::max(known, magnitude);
    largest = std::max(largest, magnitude);
  }
  double below = -1;
  int gap = 0;
  for (double magnitude : largestByOctave) {
    if (magnitude < 0) {
      ++gap;
      continue;
    }
    if (below >= 0 && gap >= kEmptyOctaves) break;
    below = magnitude;
    gap = 0;
  }
  // What is left when values of a moderate size cancel, as beside the peak of a spectrum, is only rounding.
  bool isResidue = below > 0 && below < std::min(1e-6 * largest, 1e-2) && largest < 1e6;
  if (below < 0 || below == largest || isResidue) return {.ordinary = largest};
  return {.giantsAbove = below, .ordinary = below > 0 ? below : 1};
}

}  // namespace

void Spread::add(const Spread& other) {
  if (other.count == 0) return;
  count += other.count;
  double weight = other.count / count;
  double step = other.mean - mean;
  mean += weight * step;
  variance = (1 - weight) * (variance + weight * step * step) + weight * other.variance;
}

double Difference::snrAgainst(const Spread& signal) const {
  if (!problem.empty()) return -math::kInfinity;
  return std::min(decibels(signal.power(), ordinaryNoise), decibels(1, giantShare * giantShare));
}

std::vector<double> doublesOf(const Tensor& tensor) {
  if (isComplex(tensor.dtype)) return doublesOf(pairsOf(tensor));
  std::vector<double> values(tensor.numel());
  convertElements(tensor.dtype, tensor.data, 1, DType::F64, values.data(), tensor.numel());
  return values;
}

Difference compare(const Tensor& actual, const Tensor& expected) {
  // NumPy has no bfloat16, so such answers are stored as float32.
  bool sameDType = actual.dtype == expected.dtype || (actual.dtype == DType::BF16 && expected.dtype == DType::F32);
  if (!sameDType || actual.sizes != expected.sizes) {
    return {.problem = format("it is {}, but should be {}", actual, expected),
            .largest = math::kInfinity,
            .share = math::kInfinity,
            .snr = -math::kInfinity,
            .strictShare = math::kInfinity};
  }

  if (isComplex(actual.dtype)) return compare(pairsOf(actual), pairsOf(expected));

  Difference difference{.count = expected.numel()};
  std::vector<double> got = doublesOf(actual);
  std::vector<double> wanted = doublesOf(expected);
  Scale scale = scaleOf(wanted);
  double magnitude = 0, signal = 0, noise = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(got[i]) || !std::isfinite(wanted[i])) {
      if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
      if (difference.problem.empty())
        difference.problem = format("element {} is {}, but should be {}", i, got[i], wanted[i]);
      ++difference.unequal;
      continue;
    }
    double error = std::abs(got[i] - wanted[i]);
    // Doubles cannot tell all 64-bit integers apart.
    if (actual.dtype == DType::I64 && actual.as<int64_t>()[i] != expected.as<int64_t>()[i])
      error = std::max(error, 1.0);
    difference.unequal += error > 0 ? 1 : 0;
    difference.largest = std::max(difference.largest, error);
    magnitude = std::max(magnitude, std::abs(wanted[i]));
    signal += wanted[i] * wanted[i];
    noise += error * error;
    if (std::abs(wanted[i]) > scale.giantsAbove) {
      ++difference.giants;
      difference.giantShare = std::max(difference.giantShare, error / std::abs(wanted[i]));
      continue;
    }
    difference.ordinary.add({.count = 1, .mean = wanted[i]});
    difference.ordinaryNoise += error * error;
    if (error > 0) difference.strictShare = std::max(difference.strictShare, error / scale.ordinary);
  }
  difference.share = difference.largest == 0 ? 0 : difference.largest / magnitude;
  difference.snr = decibels(signal, noise);
  difference.strictShare = std::max(difference.strictShare, difference.giantShare);
  difference.ordinaryNoise /= std::max(difference.ordinary.count, 1.0);
  return difference;
}

double defaultTolerance(DType dtype) {
  switch (partType(dtype)) {
    case DType::F64: return 1e-9;
    case DType::F32: return 1e-4;
    case DType::F16: return 5e-3;
    case DType::BF16: return 4e-2;
    default: return 0;
  }
}

}  // namespace ptec
