#include "compiler/partition/inspection.h"

#include <cmath>

namespace ptec {

Refusal refusesVaryingArguments(const Node& node) {
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const Param& param = node.op->params[i];
    const Arg& arg = node.arguments[i];
    bool isFixed = param.takesTensors() ? !arg.isNumber() : !arg.is<Operand*>();
    if (param.name != "size") arg.forEachSym([&](const Sym& integer) { isFixed &= integer.isConstant(); });
    if (!isFixed) return format("`{}` is computed at run time", param.name);
  }
  return "";
}

Refusal refusesCropping(const Node& pad) {
  return unless(std::ranges::all_of(pad.args().integers("pad"), [](int64_t count) { return count >= 0; }),
                "the padding is negative");
}

Refusal refusesWideGrids(const Node& node) {
  bool fit = true;
  for (std::string_view name : {"grid", "input_grid", "other_grid", "output_grid"})
    fit &= QuantizationGrid::of(node.args(), name).value_or(QuantizationGrid()).fitsInt8();
  return unless(fit, "its activations have more than 8 bits");
}

Refusal refusesIntegerScales(const Node& layer) {
  float input = QuantizationGrid::from(layer.args().arg("input_grid")).scale;
  float output = QuantizationGrid::from(layer.args().arg("output_grid")).scale;
  std::vector<float> scales = floatsOf(layer.input("scales"));
  std::vector<float> bias = layer.input("bias") ? floatsOf(layer.input("bias")) : std::vector<float>(scales.size());
  for (size_t i = 0; i < scales.size(); ++i) {
    float step = input * scales[i];
    bool fitsIntegers =
        std::isnormal(step) && step > 0 && !(step / output >= 0x1p8F) && std::abs(bias[i] / step) < 0x1p30F;
    if (!fitsIntegers) return "a scale or bias is out of range for 32-bit integers";
  }
  return refusesWideGrids(layer);
}

std::vector<float> floatsOf(const Value* constant) {
  OwnedTensor tensor = constant->constant->load();
  return {tensor.view().as<float>(), tensor.view().as<float>() + tensor.view().numel()};
}

bool needsNoClamp(const Value* value, const QuantizationGrid& grid) {
  std::optional<QuantizationGrid> known = gridOf(value);
  return grid == grid.whole() || (known && known->min >= grid.min && known->max <= grid.max);
}

bool ownsInput(const Node& node) {
  // A reshape or permute shares its input's tensor, which others may read.
  const Node* producer = node.input()->producer;
  return node.input()->uses == 1 && producer && !producer->op->has(Moves);
}

const Value* largestOf(const Values& parts) {
  return *std::ranges::max_element(parts, {},
                                   [](const Value* part) { return part->constant ? 0 : part->type.maxBytes(); });
}

Shape overhang(const Node& node, const PoolWindow& window) {
  Shape after;
  for (int d = 0; d < 2; ++d) {
    Sym padding = window.padding[d];
    Sym lastStart = (node.result()->type.size(2 + d) - 1) * window.stride[d];
    Sym lastEnd = lastStart + (window.kernel[d] - 1) * window.dilation[d] + 1;
    Sym inputEnd = padding + node.input()->type.size(2 + d);
    after.push_back(window.ceilMode ? max(lastEnd - inputEnd, padding) : padding);
  }
  return after;
}

std::pair<Dims, Dims> paddingOf(const Node& pad, const Dims& order) {
  Dims counts = pad.args().integers("pad");
  Dims before;
  Dims after;
  for (int64_t dim : order) {
    int64_t entry = 2 * (order.size() - 1 - dim);
    before.push_back(entry < counts.size() ? counts[entry] : 0);
    after.push_back(entry < counts.size() ? counts[entry + 1] : 0);
  }
  return {before, after};
}

Shape repeatsOf(const Shape& from, Shape to) {
  size_t addedDims = to.size() - from.size();
  for (size_t d = 0; d < from.size(); ++d) {
    if (from[d] != 1) to[addedDims + d] = 1;
  }
  return to;
}

}  // namespace ptec
