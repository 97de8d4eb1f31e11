#include "compiler/quantize/fuse.h"

#include <cmath>

#include "compiler/ir/narrow_constants.h"
#include "compiler/ir/quantized.h"
#include "compiler/quantize/find_layers.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// The call that widens a layer's weight, if the layer has a quantized form.
const Node* narrowWeightOf(const Node& layer) {
  bool isConvolution =
      layer.is("aten::convolution") && !layer.args().flag("transposed") && layer.input()->type.rank() == 4;
  if (!isConvolution && !layer.is("ptec::linear")) return nullptr;
  const Node* widening = layer.input("weight")->from(kDequantize);
  return widening && !widening->input("zero_points") ? widening : nullptr;
}

Val fuse(const Node& layer, const Arg& inputGrid, const Arg& outputGrid, Builder& b) {
  const Node& widening = *narrowWeightOf(layer);
  const Node* rounding = widening.input("scales") ? layer.input()->from(kRoundToOwnGrid) : nullptr;
  Value* input = rounding ? rounding->input() : layer.input();
  std::vector<Arg> args{input, widening.input(), widening.input("scales"), widening.args().arg("bits")};
  args.insert(args.end(), {layer.input("bias"), rounding != nullptr, inputGrid, outputGrid});
  b.loc = layer.loc;
  if (layer.is("ptec::linear")) return b.append(b.graph.ops()[kQuantizedLinear], std::move(args))[0];
  for (std::string_view name : {"stride", "padding", "dilation", "groups"}) args.push_back(layer.args().arg(name));
  return b.append(b.graph.ops()[kQuantizedConvolution], std::move(args))[0];
}

/// No backend has a layer whose weights have zero points.
Vals fuseAsymmetricLinear(const Node& layer, Builder& b) {
  const Node* widening = layer.input("weight")->from(kDequantize);
  if (!widening || !widening->input("zero_points")) return {};
  std::vector<Arg> args = widening->arguments;
  args.insert(args.begin(), layer.input());
  Val product = b.call(kGroupLinear, std::move(args))[0];
  return layer.input("bias") ? product + layer.input("bias") : product;
}

Vals fuseFloatLayer(const Node& layer, Builder& b) {
  if (!narrowWeightOf(layer)) return {};
  return fuse(layer, /*inputGrid=*/{}, /*outputGrid=*/{}, b);
}

/// A constant weight with `count` more input channels, which are all zero.
Val withZeros(Val constant, int64_t count) {
  Dims sizes = fixedDims(constant.shape());
  sizes[1] = count;
  Builder& b = constant.builder();
  Val columns = b.constant(Constant::stored(constant.dtype(), sizes, [=, dtype = constant.dtype()]() -> Blob {
    Buffer bytes(byteCount(dtype, sizes));
    std::ranges::fill(bytes.bytes(), 0);
    return bytes;
  }));
  return cat({constant, columns}, 1);
}

/// Integer kernels fit a grid of their own to each row or image. Given the two ends of the model's grid as further
/// channels, whose weights are 0, they find that very grid, and so round nothing a second time.
Vals keepChosenGrid(const Node& layer, Builder& b) {
  const Node* widening = narrowWeightOf(layer);
  const Node* chosen = widening && widening->input("scales") ? layer.input()->from(kOnChosenGrid) : nullptr;
  if (!chosen) return {};
  Val x = b[chosen->input()];
  Val low = b[chosen->input("low")];
  Val high = b[chosen->input("high")];
  Val weight = b[widening->input()];
  Val scales = b[widening->input("scales")];
  bool isLinear = layer.is("ptec::linear");
  if (!weight.value()->constant || !scales.value()->constant) return {};
  if (!isLinear && (layer.args().integer("groups") > 1 || low.numel() != 1)) return {};

  // Group-wise weights grow by a whole group.
  bool isGroupWise = scales.size(1) != 1;
  int64_t added = isGroupWise ? (weight.size(1) / scales.size(1)).fixed() : 2;
  int64_t bits = widening->args().integer("bits");
  if (isGroupWise && (!isLinear || !refusesGroups(*scales.value()->constant, added, bits).empty())) return {};
  int dim = isLinear ? x.rank() - 1 : 1;
  auto channels = [&](Val end, int64_t count) {
    Shape shape = x.shape();
    shape[dim] = count;
    return end.expand(shape);
  };
  Val padded = cat({x, channels(low, 1), channels(high, added - 1)}, dim);
  if (isGroupWise) scales = cat({scales, scales.slice(1, 0, 1)}, 1);

  std::vector<Arg> args = layer.arguments;
  args[0] = padded.op(kRoundToOwnGrid, isLinear ? 1 : 3);
  args[layer.op->find("weight")] = dequantized(withZeros(weight, added), scales, bits);
  return b.append(*layer.op, std::move(args));
}

Vals dropChosenGrid(const Node& node, Builder& b) { return b[node.input()]; }

/// Rounding after a clamp is rounding to fewer steps.
QuantizationGrid clamped(QuantizationGrid grid, std::pair<float, float> bounds) {
  auto stepOf = [&](float bound) {
    double step = static_cast<double>(grid.zeroPoint) + std::nearbyint(bound / grid.scale);
    return static_cast<int64_t>(std::clamp(step, static_cast<double>(grid.min), static_cast<double>(grid.max)));
  };
  return {grid.scale, grid.zeroPoint, stepOf(bounds.first), stepOf(bounds.second)};
}

/// The fused `layer` with its result clamped to `output`. PT2E rounds both before and after a ReLU6, to the same steps.
Vals narrowOutput(const Node& layer, QuantizationGrid own, const QuantizationGrid& output, Builder& b) {
  if (own.whole() != output.whole()) return {};
  own.min = std::clamp(own.min, output.min, output.max);
  own.max = std::clamp(own.max, output.min, output.max);
  std::vector<Arg> args = layer.arguments;
  args[layer.op->find("output_grid")] = own;
  b.loc = layer.loc;
  return b.append(*layer.op, std::move(args));
}

/// Fuses the rounding of a result with the layer or sum that computes it, and with any clamp between the two.
Vals fuseStaticLayer(const Node& rounding, Builder& b) {
  QuantizationGrid output = QuantizationGrid::from(rounding.args().arg("grid"));
  Value* result = rounding.input();
  std::optional<QuantizationGrid> known = gridOf(result);
  bool isAlreadyRounded =
      known && known->whole() == output.whole() && known->min >= output.min && known->max <= output.max;
  if (isAlreadyRounded) return b[result];

  auto bounds = result->producer ? clampBounds(*result->producer) : std::nullopt;
  if (bounds && bounds->first <= bounds->second && result->uses == 1) {
    output = clamped(output, *bounds);
    result = result->producer->input();
  }
  const Node* layer = result->producer;
  if (!layer || result->uses != 1) return {};
  if (std::optional<QuantizationGrid> own = QuantizationGrid::of(layer->args(), "output_grid"))
    return narrowOutput(*layer, *own, output, b);
  if (layer->arguments.empty() || !layer->input()) return {};
  std::optional<QuantizationGrid> input = gridOf(layer->input());
  if (!input) return {};
  if (narrowWeightOf(*layer) && narrowWeightOf(*layer)->input("scales")) return fuse(*layer, *input, output, b);

  if (!layer->is("aten::add.Tensor") || !layer->args().arg("alpha").isNumber() || layer->args().number("alpha") != 1)
    return {};
  std::optional<QuantizationGrid> other = gridOf(layer->input(1));
  if (!other) return {};
  b.loc = layer->loc;
  return b.append(b.graph.ops()[kQuantizedAdd], {layer->input(0), layer->input(1), *input, *other, output});
}

/// Only the rows that are looked up need widening.
Vals fuseEmbedding(const Node& node, Builder& b) {
  const Node* cast = node.input()->from("aten::_to_copy");
  const Node* widening = (cast ? cast : &node)->input()->from(kDequantize);
  if (!widening) return {};
  DType dtype = node.result()->type.dtype;
  Value* indices = node.input("indices");
  if (!widening->input("scales")) return b[widening->input()].op("embedding", indices).to(dtype);
  std::vector<Arg> args = widening->arguments;
  args.insert(args.begin(), indices);
  return b.call(kQuantizedEmbedding, std::move(args))[0].to(dtype);
}

constexpr Rule kRules[] = {
    {"fuse-static-layer", kRoundToGrid, fuseStaticLayer},
    {"fuse-embedding", "aten::embedding", fuseEmbedding},
};

/// For the layers that are left, whose results are not rounded.
constexpr Rule kFloatRules[] = {
    {"keep-chosen-grid", "", keepChosenGrid},
    {"fuse-float-layer", "", fuseFloatLayer},
    {"fuse-asymmetric-linear", "ptec::linear", fuseAsymmetricLinear},
};
constexpr Rule kLastRules[] = {{"drop-chosen-grid", kOnChosenGrid, dropChosenGrid}};

}  // namespace

void fuseQuantized(Method& method) {
  findQuantizedLayers(*method.graph);
  rewrite(*method.graph, kRules);
  rewrite(*method.graph, kFloatRules);
  rewrite(*method.graph, kLastRules);
}

bool isQuantized(const Method& method) {
  bool found = false;
  method.graph->forEachNode([&](const Node& node) {
    found |= node.is(kRoundToGrid) || node.is(kRoundToOwnGrid) || node.is(kOnChosenGrid) || node.is(kDequantize);
    found |= node.is("aten::_int_mm") && node.input(1)->constant;
  });
  return found;
}

}  // namespace ptec
