#include "compiler/ir/narrow_constants.h"

#include <cmath>

#include "ops/packed_steps.h"

namespace ptec {
namespace {

/// Packs `count` signed steps into `count * bits / 8` bytes.
void packSteps(const int8_t* steps, int64_t count, int64_t bits, uint8_t* bytes) {
  int offset = stepOffset(bits);
  if (bits == 8) {
    std::transform(steps, steps + count, bytes, [&](int8_t step) { return step + offset; });
    return;
  }
  int usedBits = 0;
  for (int64_t i = 0; i < count; i += 2) {
    int low = steps[i] + offset, high = steps[i + 1] + offset;
    usedBits |= low | high;
    bytes[i / 2] = low | (high << 4);
  }
  if ((usedBits & ~0xF) != 0) fail(Code::Format, "a 4-bit weight lies outside its range of -8 to 7");
}

/// Rounds `count` floats to `dtype`, and gives them as floats again.
std::vector<float> roundedTo(DType dtype, const float* values, int64_t count) {
  Buffer narrow(byteCount(dtype, {count}));
  std::vector<float> rounded(count);
  convertElements(DType::F32, values, 1, dtype, narrow.data(), count);
  convertElements(dtype, narrow.data(), 1, DType::F32, rounded.data(), count);
  return rounded;
}

/// The largest weight and the largest rounding error in one channel.
struct ChannelRounding {
  void add(float weight, float rounded) {
    if (!std::isfinite(weight)) return;
    largest = std::max(largest, std::abs(weight));
    error = std::max(error, std::abs(rounded - weight));
  }
  /// Eager PyTorch rounds each bfloat16 input of the layer by up to 2^-8.
  bool isNegligible() const { return error <= largest * 0x1p-11F; }

  float largest = 0, error = 0;
};

}  // namespace

ConstantPtr packInPairs(const ConstantPtr& steps) {
  Dims sizes = fixedDims(steps->type().shape);
  return Constant::keptNarrow(Constant::stored(DType::U8, {sizes[0], sizes[1] / 2}, [=]() -> Blob {
    OwnedTensor wide = steps->load();
    Buffer packed(sizes.product() / 2);
    packSteps(wide.view().as<int8_t>(), sizes.product(), 4, packed.data());
    return packed;
  }));
}

ConstantPtr packInPanels(const ConstantPtr& steps, int64_t bits) {
  int64_t rows = steps->type().size(0).fixed();
  int64_t perWord = stepsPerWord(bits);
  int64_t words = steps->type().size(1).fixed() / perWord;
  Dims sizes{(rows + kStepPanelWidth - 1) / kStepPanelWidth, words, kStepPanelWidth, kStepWordBytes};
  return Constant::keptNarrow(Constant::stored(DType::U8, sizes, [=]() -> Blob {
    OwnedTensor wide = steps->load();
    Buffer packed(byteCount(DType::U8, sizes));
    std::ranges::fill(packed.bytes(), 0);
    const auto* next = wide.view().as<int8_t>();
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t word = 0; word < words; ++word, next += perWord) {
        int64_t place = (row / kStepPanelWidth * words + word) * kStepPanelWidth + row % kStepPanelWidth;
        packSteps(next, perWord, bits, packed.data() + place * kStepWordBytes);
      }
    }
    return packed;
  }));
}

bool isExactIn(const Constant& constant, DType dtype) {
  if (constant.narrowestDType() == dtype) return true;
  OwnedTensor tensor = constant.load();
  std::span values(tensor.view().as<float>(), tensor.view().numel());
  return std::ranges::equal(values, roundedTo(dtype, values.data(), std::ssize(values)));
}

bool suitsFloat16(const Constant& weight) {
  if (weight.narrowestDType() != DType::BF16) return weight.narrowestDType() == DType::F16;
  OwnedTensor tensor = weight.loadUnwidened();
  const Dims& sizes = tensor.sizes;
  int64_t taps = sizes.product(2, sizes.size());
  int64_t rowLength = sizes[1] * taps;
  std::vector<ChannelRounding> columns(sizes[1]);
  std::vector<float> values(rowLength);
  for (int64_t first = 0; first < sizes.product(); first += rowLength) {
    convertElements(tensor.dtype, tensor.view().at(first), 1, DType::F32, values.data(), rowLength);
    std::vector<float> rounded = roundedTo(DType::F16, values.data(), rowLength);
    ChannelRounding row;
    int64_t i = 0;
    for (ChannelRounding& column : columns) {
      for (int64_t end = i + taps; i < end; ++i) {
        row.add(values[i], rounded[i]);
        column.add(values[i], rounded[i]);
      }
    }
    if (!row.isNegligible()) return false;
  }
  return std::ranges::all_of(columns, &ChannelRounding::isNegligible);
}

std::string refusesGroups(const Constant& scales, int64_t groupSize, int64_t bits) {
  constexpr int64_t kGroupMultiple = 32;
  if (bits != 4 || groupSize % kGroupMultiple != 0) return "XNNPACK's groups are multiples of 32 int4 weights";
  if (scales.isKnownAsGroupScales()) return "";
  if (!isExactIn(scales, DType::BF16))
    return "XNNPACK would round the scales to bfloat16; in torchao, set weight_scale_dtype=torch.bfloat16";
  OwnedTensor tensor = scales.load();
  std::span values(tensor.view().as<float>(), tensor.view().numel());
  return std::ranges::all_of(values, [](float scale) { return scale > 0 && std::isnormal(scale); })
             ? ""
             : "XNNPACK's scales are positive, normal numbers";
}

}  // namespace ptec
