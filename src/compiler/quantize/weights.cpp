#include "compiler/quantize/weights.h"

#include <cmath>
#include <utility>

#include "support/vectorized.h"

namespace ptec {
namespace {

using Floats = std::span<const float>;

/// Keeps the factors that integer kernels derive from a scale well inside float32.
constexpr float kSmallestScale = 0x1p-30F;
constexpr const char* kAdvice = "leave that layer out with --quantize-exclude";

/// Adding and subtracting this rounds to the nearest integer, in a way that vectorizes everywhere.
constexpr float kRounder = 0x1.8p23F;

struct IntegerRange {
  float round(float value, float inverseScale) const {
    return (std::clamp(value * inverseScale, min, max) + kRounder) - kRounder;
  }

  float min, max;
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

/// For finite numbers. Unlike `BFloat16`, it vectorizes.
float nearestBFloat16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000);
}

/// The sum of the squared errors of rounding a group, each after it has been multiplied by its `emphasis`.
[[gnu::always_inline]] inline float int4Error(const float* group, const float* emphasis, float scale) {
  // Fixed partial sums give the same bits whatever vectors the processor has.
  constexpr size_t kLanes = 8;
  using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;
  Lanes sums{}, weights, factors;
  for (size_t first = 0; first < kInt4GroupSize; first += kLanes) {
    std::memcpy(&weights, group + first, sizeof weights);
    std::memcpy(&factors, emphasis + first, sizeof factors);
    Lanes steps = weights * (1 / scale);
    steps = steps < kInt4.min ? Lanes{} + kInt4.min : steps;
    steps = steps > kInt4.max ? Lanes{} + kInt4.max : steps;
    Lanes errors = (weights - ((steps + kRounder) - kRounder) * scale) * factors;
    sums += errors * errors;
  }
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/// With so few steps it pays to clip the largest weight a little, so several scales are tried.
float bestInt4Scale(Floats group, const float* emphasis) {
  static constexpr std::array kDivisors{6.5F, 6.75F, 7.F, 7.2F, 7.4F, 7.6F, 7.8F, 8.F, 8.25F, 8.5F, 8.75F, 9.25F};
  float largest = largestMagnitude(group);
  return vectorized([=] {
    std::array<float, kDivisors.size()> scales{}, errors{};
    for (size_t i = 0; i < scales.size(); ++i)
      scales[i] = nearestBFloat16(std::max(largest / kDivisors[i], kSmallestScale));
    for (size_t i = 0; i < scales.size(); ++i) errors[i] = int4Error(group.data(), emphasis, scales[i]);
    return scales[std::ranges::min_element(errors) - errors.begin()];
  });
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

/// Rounds a weight row by row, so that no float32 copy of it is ever whole.
struct GroupRounding {
  /// Gives the scales, and writes the steps unless those are null.
  Blob run(int8_t* steps) const {
    OwnedTensor stored = weight->loadUnwidened();
    size_t rows = stored.sizes[0], rowLength = stored.sizes.product() / rows, taps = rowLength / stored.sizes[1];
    Buffer scales(rows * (rowLength / groupSize) * sizeof(float));
    auto* scale = reinterpret_cast<float*>(scales.data());
    std::vector<float> values(rowLength);
    for (size_t row = 0; row < rows; ++row) {
      convertElements(stored.dtype, stored.view().at(row * rowLength), 1, DType::F32, values.data(), rowLength);
      for (size_t i = 0; i < boosts.size(); ++i) values[i] *= boosts[i];
      for (size_t column = 0; column < rowLength; column += groupSize, ++scale) {
        Floats group = Floats(values).subspan(column, groupSize);
        *scale = chooseScale(group, row, column);
        if (steps) round(group, 1 / *scale, taps, steps + row * rowLength + column);
      }
    }
    return scales;
  }

  void round(Floats group, float inverseScale, size_t taps, int8_t* steps) const {
    vectorized([=, limits = range] {
      for (size_t i = 0; i < group.size(); ++i) steps[i] = static_cast<int8_t>(limits.round(group[i], inverseScale));
    });
    if (taps <= 1) return;
    for (size_t i = 0; i < group.size(); i += taps) balanceTaps(group.subspan(i, taps), inverseScale, range, steps + i);
  }

  ConstantPtr weight;
  std::vector<float> boosts;
  size_t groupSize;
  IntegerRange range;
  std::function<float(Floats group, size_t row, size_t column)> chooseScale;
};

NarrowWeight roundInGroups(GroupRounding rounding) {
  struct Job {
    GroupRounding rounding;
    std::optional<Blob> scales;
  };
  Dims sizes = fixedDims(rounding.weight->type().shape);
  auto groupsInRow = static_cast<int64_t>(sizes.product() / sizes[0] / rounding.groupSize);
  auto job = std::make_shared<Job>(std::move(rounding));
  // The scales are loaded right after the steps. Only the latest are kept, or memory would grow with the model.
  auto run = [job](int8_t* steps) {
    thread_local std::weak_ptr<Job> latest;
    if (auto previous = std::exchange(latest, job).lock()) previous->scales.reset();
    return job->scales.emplace(job->rounding.run(steps));
  };
  auto stepsOf = [=]() -> Blob {
    Buffer steps(sizes.product());
    run(reinterpret_cast<int8_t*>(steps.data()));
    return steps;
  };
  auto scalesOf = [=] { return job->scales ? *job->scales : run(nullptr); };
  return {Constant::keptNarrow(Constant::stored(DType::I8, sizes, stepsOf)),
          Constant::stored(DType::F32, {sizes[0], groupsInRow}, scalesOf)};
}

}  // namespace

NarrowWeight roundToInt8(const ConstantPtr& weight, std::vector<float> boosts, std::vector<float> smallestScales) {
  auto rowLength = static_cast<size_t>((weight->type().numel() / weight->type().size(0)).fixed());
  auto chooseScale = [floors = std::move(smallestScales)](Floats values, size_t row, size_t /*column*/) {
    return std::max({largestMagnitude(values) / kInt8.max, kSmallestScale, floors.empty() ? 0 : floors[row]});
  };
  return roundInGroups({weight, std::move(boosts), rowLength, kInt8, std::move(chooseScale)});
}

NarrowWeight roundToInt4(const ConstantPtr& weight, std::vector<float> boosts) {
  // A boost only makes up for part of how large its channel is, so an error there still counts that many times.
  std::vector<float> emphasis = boosts;
  emphasis.resize(weight->type().size(1).fixed(), 1);
  auto chooseScale = [columns = std::move(emphasis)](Floats group, size_t /*row*/, size_t column) {
    return bestInt4Scale(group, &columns[column]);
  };
  NarrowWeight narrow = roundInGroups({weight, std::move(boosts), kInt4GroupSize, kInt4, std::move(chooseScale)});
  return {narrow.steps, Constant::knownAsGroupScales(narrow.scales), /*bits=*/4};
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
