#include "ptec/compiler/quantize/quantize.h"

#include <cmath>

#include "compiler/ir/quantized.h"
#include "compiler/quantize/boosts.h"
#include "compiler/quantize/selection.h"
#include "compiler/quantize/weights.h"
#include "ptec/compiler/passes/replay.h"

namespace ptec {
namespace {

class Quantizer final : public Replay {
 public:
  Quantizer(const Method& method, const Recipe& recipe) : mode_(recipe.mode), selection_(method, recipe) {
    // A fixed grid is calibrated on the input as it is, and float16 weights each have a scale of their own.
    if (mode_ == Quantization::Int8Dynamic || mode_ == Quantization::Int4) boosts_ = Boosts(*method.graph, selection_);
    if (auto found = recipe.ranges.find(method.name); found != recipe.ranges.end()) ranges_ = found->second;
    require(ranges_.size() == 2 * selection_.rounded.size(), Code::Mismatch, "`{}` was calibrated on a different model",
            method.name);
    if (auto found = recipe.inputMeans.find(method.name); found != recipe.inputMeans.end()) {
      for (size_t i = 0; i < found->second.size(); ++i) inputMeans_[selection_.integerLayers.at(i)] = found->second[i];
    }
  }

 private:
  /// A result is rounded for all of its readers, so that a layer and its rounding can fuse. Anything else is
  /// rounded only for the layers that read it.
  Val read(const Value* old) override {
    return isRoundedAtSource_.contains(old) ? roundedValue(old) : Replay::read(old);
  }

  Val roundedValue(const Value* old) {
    std::optional<size_t> position = selection_.positionOf(old);
    if (!position) return Replay::read(old);
    auto [found, isNew] = rounded_.try_emplace(old);
    if (isNew) {
      float low = ranges_[2 * *position];
      float high = ranges_[2 * *position + 1];
      found->second = Replay::read(old).op(kRoundToGrid, QuantizationGrid::covering(low, high));
    }
    return found->second;
  }

  Vals onCall(const Node& node, std::vector<Arg> args) override {
    bool isLayer = selection_.hasNarrowWeight(node);
    if (isLayer) narrow(node, args);
    bool followsLayer = clampBounds(node) && computedOnGrids_.contains(node.input());
    bool addsGrids = node.is("aten::add.Tensor") && gridOf(asValue(args[0].as<Operand*>())) &&
                     gridOf(asValue(args[1].as<Operand*>()));
    if (isLayer || addsGrids) computedOnGrids_.insert(node.result());
    if (isLayer || addsGrids || followsLayer) isRoundedAtSource_.insert(node.result());
    Vals results = builder().append(*node.op, std::move(args));
    return isLayer && node.is("aten::embedding") ? Vals(unboosted(results[0], node)) : results;
  }

  Val constantOf(std::span<const float> numbers) {
    Buffer bytes = Buffer::copyOf({reinterpret_cast<const uint8_t*>(numbers.data()), numbers.size_bytes()});
    return builder().constant(Constant::of({DType::F32, {std::ssize(numbers)}, std::move(bytes)}));
  }

  /// Takes the boosts of a layer's weight out of its input or, for an embedding, its result.
  Val unboosted(Val x, const Node& layer) {
    std::vector<float> boosts = boosts_.of(layer);
    if (boosts.empty()) return x;
    // Layers with one input still share it, and so round it once.
    Val& known = unboosted_[{x.value(), boosts}];
    if (!known) known = x * (1 / constantOf(boosts));
    return known;
  }

  void narrow(const Node& node, std::vector<Arg>& args) {
    std::vector<float> smallestScales;
    if (selection_.isHead(node)) args[0] = unboosted(read(node.input()), node);
    if (!node.is("aten::embedding") && !selection_.isHead(node) && mode_ != Quantization::Float16) {
      int roundedDims = node.is("ptec::linear") ? 1 : 3;
      Val input = mode_ == Quantization::Int8 ? roundedInput(node.input())
                                              : unboosted(read(node.input()), node).op(kRoundToOwnGrid, roundedDims);
      if (std::optional<QuantizationGrid> grid = gridOf(input.value()); grid && node.input("bias"))
        smallestScales = scalesThatFit(*node.input("bias")->constant, *grid);
      args[0] = input;
    }
    Builder& b = builder();
    const NarrowWeight& weight = narrowWeight(node, std::move(smallestScales));
    Val steps = b.constant(weight.steps);
    Val scales = weight.scales ? b.constant(weight.scales) : Val();
    args[node.op->find("weight")] = dequantized(steps, scales, weight.bits);
    if (auto means = inputMeans_.find(&node); means != inputMeans_.end() && !means->second.empty()) {
      const Value* bias = node.input("bias");
      args[node.op->find("bias")] = b.constant(
          correctedBias(node.input("weight")->constant, weight, bias ? bias->constant : nullptr, means->second));
    }
  }

  /// If the source of a layer's input was rounded only for another layer, this repeats the calls that lead from there,
  /// on the rounded value.
  Val roundedInput(const Value* old) {
    if (selection_.positionOf(old) || gridOf(read(old).value())) return roundedValue(old);
    std::vector<Arg> args = translateArguments(*old->producer);
    args[0] = roundedInput(old->producer->input());
    return builder().append(*old->producer->op, std::move(args))[0];
  }

  /// Integer kernels hold the bias as an int32 count of input steps times weight steps.
  static std::vector<float> scalesThatFit(const Constant& bias, const QuantizationGrid& input) {
    OwnedTensor values = bias.load();
    std::vector<float> scales(values.view().as<float>(), values.view().as<float>() + values.view().numel());
    for (float& scale : scales) scale = std::abs(scale) / input.scale * 0x1p-29F;
    return scales;
  }

  const NarrowWeight& narrowWeight(const Node& node, std::vector<float> smallestScales) {
    const Value* weight = node.input("weight");
    bool isInt4 = selection_.hasInt4Weight(node);
    // A weight whose scales depend on its layer's bias is not shared.
    std::string key =
        smallestScales.empty() ? format("{} {}", weight->constant->identity(), isInt4) : format("{}", shared_.size());
    NarrowWeight& narrow = shared_[key];
    if (narrow.steps) return narrow;

    if (mode_ == Quantization::Float16) {
      narrow = {.steps = roundToFloat16(weight->constant), .bits = 16};
    } else if (isInt4) {
      narrow = roundToInt4(weight->constant, boosts_.of(node));
    } else {
      narrow = roundToInt8(weight->constant, boosts_.of(node), std::move(smallestScales));
    }
    return narrow;
  }

  Quantization mode_;
  Selection selection_;
  Boosts boosts_;
  std::map<std::pair<const Value*, std::vector<float>>, Val> unboosted_;
  std::span<const float> ranges_;
  std::unordered_map<const Node*, std::vector<float>> inputMeans_;
  std::unordered_set<const Value*> computedOnGrids_, isRoundedAtSource_;
  std::unordered_map<const Value*, Val> rounded_;
  std::unordered_map<std::string, NarrowWeight> shared_;
};

}  // namespace

void quantize(Method& method, const Recipe& recipe) {
  if (recipe.mode != Quantization::None) method = Quantizer(method, recipe).run(method);
}

}  // namespace ptec
