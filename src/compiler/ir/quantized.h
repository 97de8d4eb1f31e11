// Quantization in the IR. Every activation stays float32: a quantized one is just known to lie on a grid. So the
// passes, the partitioner and the interpreter need no integer types, and a backend is free to hold it as int8.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// `round_to_grid(self, grid)` quantizes and dequantizes.
constexpr std::string_view kRoundToGrid = "ptec::round_to_grid";
/// `round_to_own_grid(self, dims)` does so with a grid that fits the last `dims` dims, chosen at run time.
constexpr std::string_view kRoundToOwnGrid = "ptec::round_to_own_grid";
/// `on_chosen_grid(self, low, high)` is `self`, which the model has rounded to the 256 steps from `low` to `high`.
constexpr std::string_view kOnChosenGrid = "ptec::on_chosen_grid";
/// `dequantize(weight, scales, bits, zero_points)` widens a constant. `scales` has one column for each group of a row.
constexpr std::string_view kDequantize = "ptec::dequantize";
/// Layers with such a weight. They round their input to `input_grid`, or to its own grid if `dynamic`, or not at all.
constexpr std::string_view kQuantizedLinear = "ptec::quantized_linear";
constexpr std::string_view kQuantizedConvolution = "ptec::quantized_convolution";
constexpr std::string_view kQuantizedAdd = "ptec::quantized_add";
/// Layers that no backend has. They take an input or indices, and then the arguments of `dequantize`.
constexpr std::string_view kGroupLinear = "ptec::quantized_group_linear";
constexpr std::string_view kQuantizedEmbedding = "ptec::quantized_embedding";

/// A constant, marked so that no folding widens it.
Val keptNarrow(Val constant);
/// A call of `dequantize` on a constant. `scales` and `zeroPoints` may be None.
Val dequantized(Val weight, Val scales, int64_t bits, Val zeroPoints = {});

/// The values `scale * (q - zeroPoint)` for the integers q from `min` to `max`.
struct QuantizationGrid {
  static constexpr int64_t kMin = -128, kMax = 127;

  /// Reads the argument that `operator Arg` gives.
  static QuantizationGrid from(const Arg& arg);
  static std::optional<QuantizationGrid> of(const Args& call, std::string_view name);
  /// The int8 grid that covers `low`, `high` and 0.
  static QuantizationGrid covering(float low, float high);
  operator Arg() const;

  float valueOf(int64_t q) const { return scale * static_cast<float>(q - zeroPoint); }
  bool fitsInt8() const { return min >= kMin && max <= kMax && zeroPoint >= kMin && zeroPoint <= kMax && min < max; }
  /// The same steps, over all of int8.
  QuantizationGrid whole() const { return {scale, zeroPoint}; }
  friend bool operator==(const QuantizationGrid&, const QuantizationGrid&) = default;

  float scale = 1;
  int64_t zeroPoint = 0, min = kMin, max = kMax;
};

/// Whether each element of the result is an element of the first argument.
bool keepsValues(const Node& node);
/// The grid on which `value` is known to lie.
std::optional<QuantizationGrid> gridOf(const Value* value);

/// The lower and upper bound of a ReLU, hardtanh or clamp with fixed bounds.
std::optional<std::pair<float, float>> clampBounds(const Node& node);

}  // namespace ptec
