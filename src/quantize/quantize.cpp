#include "quantize/quantize.h"

#include <cmath>
#include <ranges>

#include "ir/quantized.h"
#include "passes/interpret.h"
#include "passes/replay.h"
#include "quantize/weights.h"
#include "support/math.h"

namespace ptec {
namespace {

bool isInside(const Loc& loc, std::string_view path) {
  return loc && loc->module.starts_with(path) && (loc->module.size() == path.size() || loc->module[path.size()] == '.');
}

/// Which layers a recipe quantizes, and which activations it rounds to a fixed grid.
class Selection {
 public:
  Selection(const Method& method, const Recipe& recipe) : recipe_(recipe) {
    method.graph->removeDeadNodes();
    method.graph->forEachNode(
        [&](const Node& node) { node.forEachInput([&](const Value* input) { readers_[input] = &node; }); });
    findHeads(*method.graph);
    method.graph->forEachNode([&](const Node& node) { visit(node); });
  }

  bool hasNarrowWeight(const Node& node) const { return layers_.contains(&node); }
  /// A linear layer that no other layer follows gives the model's scores. Rounding those makes ties, and the
  /// features before them often hold outliers, so only its weight is narrowed, and only to int8.
  bool isHead(const Node& node) const { return heads_.contains(&node); }
  bool isEmbeddingTable(const Value* weight) const { return tables_.contains(weight); }
  /// The position of `value` in `rounded`.
  std::optional<size_t> positionOf(const Value* value) const {
    auto found = positions_.find(value);
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

  std::vector<Value*> rounded;

 private:
  bool isExcluded(const Node& node) const {
    return std::ranges::any_of(recipe_.excluded, [&](const std::string& path) { return isInside(node.loc, path); });
  }

  bool qualifies(const Node& node) const {
    bool isConvolution = node.is("aten::convolution") && !node.args().flag("transposed");
    if (!isConvolution && !node.is("ptec::linear") && !node.is("aten::embedding")) return false;
    const Value *weight = node.input("weight"), *bias = node.input("bias");
    if (!weight->constant || weight->type.dtype != DType::F32 || weight->type.numel() == 0 || (bias && !bias->constant))
      return false;
    // Grouped convolutions have few weights, and no kernel that rounds its input at run time.
    bool isDynamic = recipe_.mode == Quantization::Int8Dynamic || recipe_.mode == Quantization::Int4;
    return !(isDynamic && isConvolution && node.args().integer("groups") > 1);
  }

  void findHeads(const Graph& graph) {
    std::unordered_set<const Value*> feedsLayer;
    for (const Node* node : graph.nodes | std::views::reverse) {
      bool isFollowed =
          std::ranges::any_of(node->results, [&](const Value* result) { return feedsLayer.contains(result); });
      if (!isFollowed && node->is("ptec::linear")) heads_.insert(node);
      if (isFollowed || qualifies(*node) || !node->bodies.empty())
        node->forEachInput([&](const Value* input) { feedsLayer.insert(input); });
    }
  }

  bool isOnGrid(const Value* value) const {
    while (!positions_.contains(value) && value->producer && keepsValues(*value->producer))
      value = value->producer->input();
    return positions_.contains(value);
  }

  void round(Value* value) {
    if (positions_.emplace(value, rounded.size()).second) rounded.push_back(value);
  }

  /// Rounding after an activation spends no steps on what it cuts off.
  void roundResult(const Node& node) {
    auto reader = readers_.find(node.result());
    bool isClamped = node.result()->uses == 1 && reader != readers_.end() && clampBounds(*reader->second);
    round(isClamped ? reader->second->result() : node.result());
  }

  void visit(const Node& node) {
    if (isExcluded(node)) return;
    bool isLayer = qualifies(node), isEmbedding = node.is("aten::embedding");
    if (isLayer) layers_.insert(&node);
    if (isLayer && isEmbedding) tables_.insert(node.input());
    if (recipe_.mode != Quantization::Int8 || isEmbedding || isHead(node)) return;
    if (isLayer && !isOnGrid(node.input())) round(node.input());
    if (isLayer || (node.is("aten::add.Tensor") && isOnGrid(node.input(0)) && isOnGrid(node.input(1))))
      roundResult(node);
  }

  const Recipe& recipe_;
  std::unordered_set<const Node*> layers_, heads_;
  std::unordered_set<const Value*> tables_;
  std::unordered_map<const Value*, const Node*> readers_;
  std::unordered_map<const Value*, size_t> positions_;
};

class Quantizer final : public Replay {
 public:
  Quantizer(const Method& method, const Recipe& recipe) : mode_(recipe.mode), selection_(method, recipe) {
    if (auto found = recipe.ranges.find(method.name); found != recipe.ranges.end()) ranges_ = found->second;
    require(ranges_.size() == 2 * selection_.rounded.size(), Code::Mismatch, "`{}` was calibrated on a different model",
            method.name);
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
    if (isNew)
      found->second =
          Replay::read(old).op(kRoundToGrid, Grid::covering(ranges_[2 * *position], ranges_[2 * *position + 1]));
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
    return builder().append(*node.op, std::move(args));
  }

  void narrow(const Node& node, std::vector<Arg>& args) {
    std::vector<float> smallestScales;
    if (!node.is("aten::embedding") && !selection_.isHead(node) && mode_ != Quantization::Float16) {
      Val input = mode_ == Quantization::Int8 ? roundedInput(node.input())
                                              : read(node.input()).op(kRoundToOwnGrid, node.is("ptec::linear") ? 1 : 3);
      if (std::optional<Grid> grid = gridOf(input.value()); grid && node.input("bias"))
        smallestScales = scalesThatFit(*node.input("bias")->constant, *grid);
      args[0] = input;
    }
    args[node.op->find("weight")] = widened(node, std::move(smallestScales));
  }

  /// The source of a layer's input may have been rounded for another layer only; then so is the way from there.
  Val roundedInput(const Value* old) {
    if (selection_.positionOf(old) || gridOf(read(old).value())) return roundedValue(old);
    std::vector<Arg> args = translateArguments(*old->producer);
    args[0] = roundedInput(old->producer->input());
    return builder().append(*old->producer->op, std::move(args))[0];
  }

  /// Integer kernels hold the bias as an int32 count of input steps times weight steps.
  static std::vector<float> scalesThatFit(const Constant& bias, const Grid& input) {
    OwnedTensor values = bias.load();
    std::vector<float> scales(values.view().as<float>(), values.view().as<float>() + values.view().numel());
    for (float& scale : scales) scale = std::abs(scale) / input.scale * 0x1p-29F;
    return scales;
  }

  Val widened(const Node& node, std::vector<float> smallestScales) {
    const Value* weight = node.input("weight");
    // A table stays int8, which loses less and lets a tied output layer share its bytes.
    bool isInt4 = mode_ == Quantization::Int4 && node.is("ptec::linear") && !selection_.isHead(node) &&
                  !selection_.isEmbeddingTable(weight) && weight->type.size(1) % kInt4GroupSize == 0;
    NarrowWeight& narrow = smallestScales.empty() ? shared_[format("{} {}", weight->constant->identity(), isInt4)]
                                                  : shared_[format("{}", shared_.size())];
    if (!narrow.steps && mode_ == Quantization::Float16) narrow.steps = roundToFloat16(weight->constant);
    if (!narrow.steps)
      narrow = isInt4 ? roundToInt4(weight->constant) : roundToInt8(weight->constant, std::move(smallestScales));
    int bits = !narrow.scales ? 16 : (isInt4 ? 4 : 8);
    Builder& b = builder();
    return b.append(b.graph.ops()[kDequantize],
                    {b.constant(narrow.steps), narrow.scales ? b.constant(narrow.scales) : Val(), bits})[0];
  }

  Quantization mode_;
  Selection selection_;
  std::span<const float> ranges_;
  std::unordered_set<const Value*> computedOnGrids_, isRoundedAtSource_;
  std::unordered_map<const Value*, Val> rounded_;
  std::unordered_map<std::string, NarrowWeight> shared_;
};

/// Widens `bounds` to cover `tensor`.
void observe(const OwnedTensor& tensor, std::span<float> bounds, std::string_view name, size_t sample) {
  for (float value : std::span(tensor.view().as<float>(), tensor.view().numel())) {
    require(std::isfinite(value), Code::Input,
            "calibration call {} gives infinity or NaN in {}; calibrate on data that the model handles, or leave that "
            "layer out with --quantize-exclude",
            sample, name);
    bounds[0] = std::min(bounds[0], value);
    bounds[1] = std::max(bounds[1], value);
  }
}

void checkFinite(const Sample& sample, size_t position) {
  for (size_t i = 0; i < sample.size(); ++i) {
    std::array<float, 2> unused{};
    if (sample[i].dtype == DType::F32) observe(sample[i], unused, format("input {}", i), position);
  }
}

}  // namespace

void calibrate(Method& method, std::span<const Sample> samples, Recipe& recipe) {
  require(!samples.empty(), Code::Input,
          "int8 needs calibration data for `{}`, to learn the range of each activation; pass typical inputs with "
          "--calibration DIR, or use int8-dynamic, which needs none",
          method.name);
  Selection selection(method, recipe);
  // The interpreter works on a copy, in which only names tell the values apart.
  std::unordered_map<std::string, size_t> positions;
  for (Value* value : selection.rounded)
    positions.emplace(value->name = format("{}_q{}", value->name, positions.size()), positions.size());

  std::vector<float>& ranges = recipe.ranges[method.name];
  ranges.assign(2 * positions.size(), 0);
  std::vector<bool> wasSeen(positions.size());
  size_t current = 0;
  Interpreter interpreter(method);
  interpreter.observer = [&](const Value& value, OwnedTensor& tensor) {
    auto found = positions.find(value.name);
    if (found == positions.end()) return;
    observe(tensor, std::span(ranges).subspan(2 * found->second, 2), "an activation", current);
    wasSeen[found->second] = true;
  };
  for (; current < samples.size(); ++current) {
    checkFinite(samples[current], current);
    interpreter.run(samples[current]);
  }
  for (size_t i = 0; i < wasSeen.size(); ++i) {
    const Node* producer = selection.rounded[i]->producer;
    locate(producer ? producer->loc : nullptr, [&] {
      require(wasSeen[i], Code::Input,
              "no calibration call reaches this layer; add one that takes its branch, or leave it out with "
              "--quantize-exclude");
    });
  }
}

void quantize(Method& method, const Recipe& recipe) {
  if (recipe.mode != Quantization::None) method = Quantizer(method, recipe).run(method);
}

void checkExclusions(const Model& model, const Recipe& recipe) {
  for (const std::string& path : recipe.excluded) {
    bool found = false;
    for (const Method& method : model)
      method.graph->forEachNode([&](const Node& node) { found |= isInside(node.loc, path); });
    require(
        found, Code::Input,
        "--quantize-exclude names `{}`, but the model has no such module; `ptec opt MODEL --locations` shows the paths",
        path);
  }
}

}  // namespace ptec
