#include "compiler/passes/fold_affine.h"

#include <ranges>

#include "compiler/ir/structure.h"
#include "compiler/passes/fold_hazards.h"
#include "compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// A layer whose result reaches nothing but one arithmetic node, perhaps by way of reshapes and permutes.
class Layer {
 public:
  /// `factor` gets the node's other operand, with one element for each of the layer's channels or one in all.
  static std::optional<Layer> before(const Node& node, Builder& b, Val& factor) {
    std::optional<AffineTransform> step = AffineTransform::of(node);
    if (!step || step->operand->type != node.result()->type) return std::nullopt;
    Value* x = step->operand;
    Value* other = step->constant;

    Layer layer(b);
    const Value* value = x;
    for (; value->uses == 1 && (value->from("aten::view_copy") || value->from("aten::permute_copy"));
         value = value->producer->input()) {
      layer.moves_.push_back(value->producer);
    }
    layer.node_ = value->producer;
    if (value->uses != 1 || !layer.node_ || !isLayerWithConstants(*layer.node_)) return std::nullopt;
    if (!layer.variesOnlyByChannel(other->type.shape, x->type.rank())) return std::nullopt;
    if (layer.bias() && !isModestShift(*layer.bias().value()->constant)) return std::nullopt;
    factor = b[other].flatten();
    return layer;
  }

  Val weight() const { return b_[node_->input("weight")]; }
  Val bias() const { return b_[node_->input("bias")]; }
  Sym channels() const { return node_->result()->type.size(channelDim()); }

  Val scaledWeight(Val factor) const {
    Shape shape = weight().shape();
    if (!node_->args().has("transposed") || !node_->args().flag("transposed")) {
      return (weight().view({shape[0], -1}) * factor.view({-1, 1})).view(shape);
    }
    Sym groups = node_->args().sym("groups");  // The weight is [inputs, outputs / groups, ...].
    Val byGroup = factor.expand({channels()}).view({groups, 1, shape[1], 1});
    return (weight().view({groups, shape[0] / groups, shape[1], -1}) * byGroup).view(shape);
  }

  Val rebuild(Val weight, Val bias) const {
    std::vector<Arg> args = node_->arguments;
    args[node_->op->find("weight")] = weight;
    args[node_->op->find("bias")] = bias;
    // The layer is what the user would look for, not the arithmetic that it swallowed.
    Loc arithmetic = std::exchange(b_.loc, node_->loc);
    Val result = b_.append(*node_->op, std::move(args))[0];
    b_.loc = arithmetic;
    for (const Node* move : moves_ | std::views::reverse)
      result = b_.append(*move->op, {result, move->arguments[1]})[0];
    return result;
  }

 private:
  explicit Layer(Builder& b) : b_(b) {}
  int channelDim() const { return node_->is("aten::convolution") ? 1 : node_->result()->type.rank() - 1; }

  /// Where `move` puts the dim `dim` of its input; -1 if it merges or splits it.
  static int followDim(const Node& move, int dim) {
    const Shape& from = move.input()->type.shape;
    const Shape& to = move.result()->type.shape;
    Sym before = product(std::span(from).first(dim));
    for (int d = 0; d < std::ssize(to); ++d) {
      bool isIt = move.is("aten::permute_copy") ? wrapDim(move.args().integers("dims")[d], std::ssize(to)) == dim
                                                : to[d] == from[dim] && product(std::span(to).first(d)) == before;
      if (isIt) return d;
    }
    return -1;
  }

  bool variesOnlyByChannel(const Shape& factor, int rank) const {
    if (product(factor) == 1) return true;
    int dim = channelDim();
    for (const Node* move : moves_ | std::views::reverse) dim = dim < 0 ? dim : followDim(*move, dim);
    int64_t position = dim - (rank - std::ssize(factor));
    return dim >= 0 && position >= 0 && factor[position] == channels() && product(factor) == channels();
  }

  Builder& b_;
  const Node* node_ = nullptr;
  /// From last to first.
  std::vector<const Node*> moves_;
};

Vals foldScale(const Node& node, Builder& b) {
  Val operand;
  std::optional<Layer> layer = Layer::before(node, b, operand);
  // A weight that something else reads would have to be stored twice.
  if (!layer || layer->weight().value()->uses > 1) return {};
  bool divides = node.is("aten::div.Tensor");
  Val factor = divides ? 1 / operand : operand;
  Val bias = layer->bias();
  if (!isModestFactor(*factor.value()->constant)) return {};
  // Where the input is 0 the result is the bias, which so stays exactly the model's.
  if (bias) bias = divides ? bias / operand : bias * operand;
  if (bias && !isModestShift(*bias.value()->constant)) return {};
  return layer->rebuild(layer->scaledWeight(factor), bias);
}

Vals foldShift(const Node& node, Builder& b) {
  Val shift;
  std::optional<Layer> layer = Layer::before(node, b, shift);
  if (!layer || !node.args().arg("alpha").isNumber() || node.args().number("alpha") != 1) return {};
  if (!isModestShift(*shift.value()->constant)) return {};
  if (node.is("aten::sub.Tensor")) shift = -shift;
  return layer->rebuild(layer->weight(), layer->bias() ? layer->bias() + shift : shift.expand({layer->channels()}));
}

void findStepsToKeep(const Graph& graph, std::vector<Node*>& kept) {
  std::ranges::copy(stepsToKeep(graph), std::back_inserter(kept));
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) findStepsToKeep(*body, kept);
  }
}

constexpr Rule kAffineRules[] = {
    {"fold-scale", "aten::mul.Tensor", foldScale},
    {"fold-divisor", "aten::div.Tensor", foldScale},
    {"fold-shift", "aten::add.Tensor", foldShift},
    {"fold-negative-shift", "aten::sub.Tensor", foldShift},
};

}  // namespace

void foldAffine(Graph& graph) {
  // A rule sees only what comes before its node, so the steps that have to stay are pinned while the rules run.
  std::vector<Node*> kept;
  findStepsToKeep(graph, kept);
  std::erase_if(kept, [](const Node* node) { return node->pinned; });
  for (Node* node : kept) node->pinned = true;
  rewrite(graph, kAffineRules);
  for (Node* node : kept) node->pinned = false;
}

}  // namespace ptec
