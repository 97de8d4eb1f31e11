#include "compiler/passes/fold_affine.h"

#include <ranges>

#include "compiler/ir/structure.h"
#include "compiler/passes/fold_hazards.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

bool isViewOrPermute(const Value* value) { return value->from("aten::view_copy") || value->from("aten::permute_copy"); }

/// A layer whose result is read only by one arithmetic node, perhaps by way of reshapes and permutes.
class FoldableLayer {
 public:
  /// The layer that feeds the arithmetic `node`, if the node's constant can be folded into it.
  static std::optional<FoldableLayer> before(const Node& node, Builder& b) {
    std::optional<AffineTransform> transform = AffineTransform::of(node);
    if (!transform || transform->operand->type != node.result()->type) return std::nullopt;

    FoldableLayer layer(b);
    const Value* value = transform->operand;
    while (value->uses == 1 && isViewOrPermute(value)) {
      layer.moves_.push_back(value->producer);
      value = value->producer->input();
    }
    layer.node_ = value->producer;
    if (value->uses != 1 || !layer.node_ || !isLayerWithConstants(*layer.node_)) return std::nullopt;
    if (!layer.variesOnlyByChannel(transform->constant->type.shape, transform->operand->type.rank()))
      return std::nullopt;
    if (layer.bias() && !isModestShift(*layer.bias().value()->constant)) return std::nullopt;
    layer.operand_ = b[transform->constant].flatten();
    return layer;
  }

  /// The arithmetic node's constant, with one element for each of the layer's channels, or one for all of them.
  Val operand() const { return operand_; }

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
    // The new node keeps the layer's location, which is what the user would look for.
    Loc arithmetic = std::exchange(b_.loc, node_->loc);
    Val result = b_.append(*node_->op, std::move(args))[0];
    b_.loc = arithmetic;
    for (const Node* move : moves_ | std::views::reverse)
      result = b_.append(*move->op, {result, move->arguments[1]})[0];
    return result;
  }

 private:
  explicit FoldableLayer(Builder& b) : b_(b) {}
  int channelDim() const { return node_->is("aten::convolution") ? 1 : node_->result()->type.rank() - 1; }

  /// Where `move` puts the dim `dim` of its input; -1 if it merges or splits it.
  static int followDim(const Node& move, int dim) {
    const Shape& from = move.input()->type.shape;
    const Shape& to = move.result()->type.shape;
    bool permutes = move.is("aten::permute_copy");
    Sym elementsBefore = product(std::span(from).first(dim));
    for (int d = 0; d < std::ssize(to); ++d) {
      if (permutes) {
        if (wrapDim(move.args().integers("dims")[d], std::ssize(to)) == dim) return d;
      } else if (to[d] == from[dim] && product(std::span(to).first(d)) == elementsBefore) {
        return d;
      }
    }
    return -1;
  }

  bool variesOnlyByChannel(const Shape& factor, int rank) const {
    if (product(factor) == 1) return true;
    int dim = channelDim();
    for (const Node* move : moves_ | std::views::reverse) {
      dim = followDim(*move, dim);
      if (dim < 0) return false;
    }
    int64_t position = dim - (rank - std::ssize(factor));
    return dim >= 0 && position >= 0 && factor[position] == channels() && product(factor) == channels();
  }

  Builder& b_;
  const Node* node_ = nullptr;
  Val operand_;
  /// From last to first.
  std::vector<const Node*> moves_;
};

Vals foldScale(const Node& node, Builder& b) {
  std::optional<FoldableLayer> layer = FoldableLayer::before(node, b);
  // A weight that something else reads would have to be stored twice.
  if (!layer || layer->weight().value()->uses > 1) return {};
  // One that came in fewer bits would no longer fit in them.
  if (layer->weight().value()->constant->narrowestDType() != layer->weight().dtype()) return {};
  Val operand = layer->operand();
  bool divides = node.is("aten::div.Tensor");
  Val factor = divides ? 1 / operand : operand;
  Val bias = layer->bias();
  if (!isModestFactor(*factor.value()->constant)) return {};
  // Where the input is 0 the result is the bias. Dividing it, as the model does, keeps that result exact.
  if (bias) bias = divides ? bias / operand : bias * operand;
  if (bias && !isModestShift(*bias.value()->constant)) return {};
  return layer->rebuild(layer->scaledWeight(factor), bias);
}

Vals foldShift(const Node& node, Builder& b) {
  std::optional<FoldableLayer> layer = FoldableLayer::before(node, b);
  if (!layer || !node.args().arg("alpha").isNumber() || node.args().number("alpha") != 1) return {};
  Val shift = layer->operand();
  if (!isModestShift(*shift.value()->constant)) return {};
  if (node.is("aten::sub.Tensor")) shift = -shift;
  Val bias = layer->bias() ? layer->bias() + shift : shift.expand({layer->channels()});
  return layer->rebuild(layer->weight(), bias);
}

void findTransformsToKeep(const Graph& graph, std::vector<Node*>& kept) {
  std::ranges::copy(transformsToKeep(graph), std::back_inserter(kept));
  for (const Node* node : graph.nodes) {
    if (node->is(kDelegate)) continue;
    for (const auto& body : node->bodies) findTransformsToKeep(*body, kept);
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
  // A rule sees only what comes before its node, so the transforms that have to stay are pinned while the rules run.
  std::vector<Node*> kept;
  findTransformsToKeep(graph, kept);
  std::erase_if(kept, [](const Node* node) { return node->pinned; });
  for (Node* node : kept) node->pinned = true;
  rewrite(graph, kAffineRules);
  for (Node* node : kept) node->pinned = false;
}

}  // namespace ptec
