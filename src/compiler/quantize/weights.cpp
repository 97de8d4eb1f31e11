#include "compiler/quantize/weights.h"

#include <cmath>

namespace ptec {
namespace {

using Floats = std::span<const float>;

/// Keeps the factors that integer kernels derive from a scale well inside float32.
constexpr float kSmallestScale = 0x1p-30F;
constexpr const char* kAdvice = "leave that layer out with --quantize-exclude";

struct IntegerRange {
  float min, max;

  /// Adding and subtracting 1.5 * 2^23 rounds to the nearest integer, in a way that vectorizes everywhere.
  float round(float value, float inverseScale) const {
    return (std::clamp(value * inverseScale, min, max) + 0x1.8p23F) - 0x1.8p23F;
  }
};
constexpr IntegerRange kInt8{-127, 127}, kInt4{-8, 7};

Floats widenedFloats(const OwnedTensor& tensor) {
  return {tensor.view().as<float>(), static_cast<size_t>(tensor.sizes.product())};
}

float largestMagnitude(Floats values) {
  // Magnitudes order like their bits, which also puts infinity and NaN last.
  uint32_t largest = 0;
  for (float value : values) largest = std::max(largest, std::bit_cast<uint32_t>(value) & INT32_MAX);
  require(std::isfinite(std::bit_cast<float>(largest)), Code::Unsupported,
          "a weight holds infinity or NaN, which cannot be quantized; {}", kAdvice);
  return std::bit_cast<float>(largest);
}

/// With so few steps it pays to clip the largest weight a little, so several scales are tried.
float bestInt4Scale(Floats group, Floats emphasis) {
  constexpr std::array<float, 12> kDivisors{6.5F, 6.75F, 7, 7.2F, 7.4F, 7.6F, 7.8F, 8, 8.25F, 8.5F, 8.75F, 9.25F};
  std::array<float, kDivisors.size()> scales{}, inverses{}, errors{};
  float largest = largestMagnitude(group);
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = static_cast<float>(BFloat16(std::max(largest / kDivisors[i], kSmallestScale)));
    inverses[i] = 1 / scales[i];
  }
  for (size_t k = 0; k < group.size(); ++k) {
    float factor = emphasis.empty() ? 1 : emphasis[k];
    for (size_t i = 0; i < scales.size(); ++i) {
      float error = (group[k] - kInt4.round(group[k], inverses[i]) * scales[i]) * factor;
      errors[i] += error * error;
    }
  }
  return scales[std::ranges::min_element(errors) - errors.begin()];
}

/// The taps of a convolution see neighbouring pixels, which are alike, so it is the sum of their errors that reaches
/// the result. This rounds the closest calls the other way until that sum is at most half a step.
void balanceTaps(Floats taps, float inverseScale, IntegerRange range, int8_t* rounded) {
  auto errorOf = [&](size_t i) { return taps[i] * inverseScale - static_cast<float>(rounded[i]); };
  float sum = 0;
  for (size_t i = 0; i < taps.size(); ++i) sum += errorOf(i);
  float direction = sum > 0 ? 1 : -1;
  for (int turns = static_cast<int>(std::nearbyint(std::abs(sum))); turns > 0; --turns) {
    size_t closest = 0;
    for (size_t i = 1; i < taps.size(); ++i) {
      if (errorOf(i) * direction > errorOf(closest) * direction) closest = i;
    }
    rounded[closest] = static_cast<int8_t>(range.round(static_cast<float>(rounded[closest]) + direction, 1));
  }
}

NarrowWeight roundInGroups(const ConstantPtr& weight, size_t groupSize, IntegerRange range,
                           std::function<float(Floats, size_t)> chooseScale) {
  Dims sizes = fixedDims(weight->type().shape);
  size_t groups = sizes.product() / groupSize;
  size_t taps = sizes.product() / (sizes[0] * sizes[1]);
  // The steps and the scales are loaded separately. Whichever is loaded first keeps the scales for the other.
  auto scalesOf = [=, chooseScale = std::move(chooseScale),
                   known = std::make_shared<std::optional<Blob>>()](const OwnedTensor* loaded) {
    if (*known) return **known;
    OwnedTensor tensor = loaded ? *loaded : weight->load();
    Buffer scales(groups * sizeof(float));
    auto* out = reinterpret_cast<float*>(scales.data());
    for (size_t group = 0; group < groups; ++group)
      out[group] = chooseScale(widenedFloats(tensor).subspan(group * groupSize, groupSize), group);
    return known->emplace(std::move(scales));
  };
  auto stepsOf = [=]() -> Blob {
    OwnedTensor tensor = weight->load();
    Blob scales = scalesOf(&tensor);
    Floats values = widenedFloats(tensor);
    Buffer rounded(values.size());
    auto* out = reinterpret_cast<int8_t*>(rounded.data());
    for (size_t group = 0; group < groups; ++group) {
      float inverse = 1 / reinterpret_cast<const float*>(scales.data())[group];
      size_t begin = group * groupSize;
      size_t end = begin + groupSize;
      for (size_t i = begin; i < end; ++i) out[i] = static_cast<int8_t>(range.round(values[i], inverse));
      if (taps <= 1) continue;
      for (size_t i = begin; i < end; i += taps) balanceTaps(values.subspan(i, taps), inverse, range, out + i);
    }
    return rounded;
  };
  return {Constant::keptNarrow(Constant::stored(DType::I8, sizes, stepsOf)),
          Constant::stored(DType::F32, {sizes[0], static_cast<int64_t>(groups) / sizes[0]},
                           [=] { return scalesOf(nullptr); })};
}

}  // namespace

NarrowWeight roundToInt8(const ConstantPtr& weight, std::vector<float> smallestScales) {
  auto rowLength = static_cast<size_t>((weight->type().numel() / weight->type().size(0)).fixed());
  return roundInGroups(weight, rowLength, kInt8, [floors = std::move(smallestScales)](Floats row, size_t position) {
    return std::max({largestMagnitude(row) / kInt8.max, kSmallestScale, floors.empty() ? 0 : floors[position]});
  });
}

NarrowWeight roundToInt4(const ConstantPtr& weight, std::vector<float> emphasis) {
  return roundInGroups(weight, kInt4GroupSize, kInt4, [columns = std::move(emphasis)](Floats group, size_t position) {
    if (columns.empty()) return bestInt4Scale(group, {});
    return bestInt4Scale(group, Floats(columns).subspan(position % (columns.size() / group.size()) * group.size()));
  });
}

ConstantPtr withBoostedColumns(const ConstantPtr& weight, std::vector<float> boosts) {
  return Constant::stored(DType::F32, fixedDims(weight->type().shape), [weight, factors = std::move(boosts)]() -> Blob {
    Buffer boosted = Buffer::copyOf(weight->load().data.bytes());
    std::span values(reinterpret_cast<float*>(boosted.data()), boosted.size() / sizeof(float));
    for (size_t row = 0; row < values.size(); row += factors.size()) {
      for (size_t i = 0; i < factors.size(); ++i) values[row + i] *= factors[i];
    }
    return boosted;
  });
}

ConstantPtr roundToFloat16(const ConstantPtr& weight) {
  constexpr float kLargestHalf = 65504;
  return Constant::keptNarrow(Constant::stored(DType::F16, fixedDims(weight->type().shape), [weight]() -> Blob {
    OwnedTensor tensor = weight->load();
    Floats values = widenedFloats(tensor);
    require(largestMagnitude(values) <= kLargestHalf, Code::Unsupported, "a weight is too large for float16; {}",
            kAdvice);
    Buffer halves(values.size() * sizeof(Half));
    convertElements(DType::F32, values.data(), 1, DType::F16, halves.data(), std::ssize(values));
    return halves;
  }));
}

ConstantPtr correctedBias(const ConstantPtr& weight, const NarrowWeight& narrow, const ConstantPtr& bias,
                          std::vector<float> inputMeans) {
  Dims sizes = fixedDims(weight->type().shape);
  int64_t rows = sizes[0];
  int64_t channels = sizes[1];
  int64_t taps = sizes.product() / (rows * channels);
  int64_t rowsInGroup = rows * channels / std::ssize(inputMeans);
  return Constant::stored(DType::F32, {rows}, [=, means = std::move(inputMeans)]() -> Blob {
    OwnedTensor exact = weight->load();
    OwnedTensor steps = narrow.steps->load();
    OwnedTensor scales = narrow.scales->load();
    OwnedTensor original = bias ? bias->load() : OwnedTensor();
    const float* value = exact.view().as<float>();
    const int8_t* step = steps.view().as<int8_t>();
    Buffer corrected(rows * sizeof(float));
    for (int64_t row = 0; row < rows; ++row) {
      float scale = widenedFloats(scales)[row];
      double sum = bias ? widenedFloats(original)[row] : 0;
      for (float mean : std::span(means).subspan(row / rowsInGroup * channels, channels)) {
        for (int64_t tap = 0; tap < taps; ++tap, ++value, ++step) {
          float error = *value - scale * static_cast<float>(*step);
          sum += mean * error;
        }
      }
      reinterpret_cast<float*>(corrected.data())[row] = static_cast<float>(sum);
    }
    return corrected;
  });
}

}  // namespace ptec
