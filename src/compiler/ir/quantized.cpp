#include "compiler/ir/quantized.h"

#include <cmath>

#include "ptec/ops/infer.h"
#include "support/math.h"

namespace ptec {

Val keptNarrow(Val constant) { return constant.builder().constant(Constant::keptNarrow(constant.value()->constant)); }

Val dequantized(Val weight, Val scales, int64_t bits, Val zeroPoints) {
  Builder& b = weight.builder();
  return b.append(b.graph.ops()[kDequantize], {keptNarrow(weight), scales, bits, zeroPoints})[0];
}

QuantizationGrid QuantizationGrid::from(const Arg& arg) {
  const auto& fields = arg.as<std::vector<double>>();
  auto isInteger = [](double field) { return std::abs(field) <= 0x1p31 && field == std::floor(field); };
  check(fields.size() == 4 && fields[0] > 0 && std::isnormal(static_cast<float>(fields[0])) &&
            std::all_of(fields.begin() + 1, fields.end(), isInteger),
        "a grid is a positive scale, a zero point, a minimum and a maximum");
  return {static_cast<float>(fields[0]), static_cast<int64_t>(fields[1]), static_cast<int64_t>(fields[2]),
          static_cast<int64_t>(fields[3])};
}

std::optional<QuantizationGrid> QuantizationGrid::of(const Args& call, std::string_view name) {
  return call.has(name) ? std::optional(from(call.arg(name))) : std::nullopt;
}

QuantizationGrid QuantizationGrid::covering(float low, float high) {
  constexpr float kSmallestScale = 0x1p-20F;
  low = std::min(low, 0.0F);
  float scale = std::max((std::max(high, 0.0F) - low) / (kMax - kMin), kSmallestScale);
  return {scale, std::min(kMin + static_cast<int64_t>(std::nearbyint(-low / scale)), kMax)};
}

QuantizationGrid::operator Arg() const {
  return std::vector<double>{scale, static_cast<double>(zeroPoint), static_cast<double>(min), static_cast<double>(max)};
}

bool keepsValues(const Node& node) {
  return node.op->has(Reshapes) || node.is("aten::permute_copy") || node.is("aten::slice_copy.Tensor") ||
         node.is("aten::select_copy.int") || node.is("aten::max_pool2d");
}

std::optional<QuantizationGrid> gridOf(const Value* value) {
  const Node* node = value->producer;
  while (node && keepsValues(*node)) node = node->input()->producer;
  if (!node) return std::nullopt;
  return QuantizationGrid::of(node->args(), node->is(kRoundToGrid) ? "grid" : "output_grid");
}

std::optional<std::pair<float, float>> clampBounds(const Node& node) {
  if (node.is("aten::relu")) return {{0, math::kInfinity}};
  if (!node.is("aten::hardtanh") && !node.is("aten::clamp")) return std::nullopt;
  std::array<double, 2> bounds{-math::kInfinity, math::kInfinity};
  for (size_t i = 0; i < bounds.size(); ++i) {
    const Arg& bound = node.arguments[i + 1];
    if (bound.is<Operand*>() || (bound.is<Sym>() && !bound.as<Sym>().isConstant())) return std::nullopt;
    if (!bound.isNone()) bounds[i] = bound.number();
  }
  return {{static_cast<float>(bounds[0]), static_cast<float>(bounds[1])}};
}

}  // namespace ptec
