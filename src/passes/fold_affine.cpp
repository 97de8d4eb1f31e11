#include "passes/fold_affine.h"

#include <cmath>
#include <ranges>

namespace ptec {
namespace {

bool isFinite(const Constant& constant) {
  OwnedTensor tensor = constant.load();
  std::vector<double> values(tensor.view().numel());
  convertElements(tensor.dtype, tensor.data.data(), 1, DType::F64, values.data(), std::ssize(values));
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// A layer whose result reaches nothing but one arithmetic node, perhaps by way of reshapes and permutes.
class Layer {
 public:
  /// `factor` gets the node's other operand, with one element for each of the layer's channels or one in all.
  static std::optional<Layer> before(const Node& node, Builder& b, Val& factor) {
    bool commutes = node.is("aten::mul.Tensor") || node.is("aten::add.Tensor");
    Value *x = node.input(0), *other = node.input(1);
    if (!x || !other) return std::nullopt;
    if (commutes && x->constant) std::swap(x, other);
    if (!other->constant || !isFloat(x->type.dtype) || x->type != node.result()->type ||
        other->type.dtype != x->type.dtype)
      return std::nullopt;

    Layer layer(b);
    const Value* value = x;
    for (; value->uses == 1 && (value->from("aten::view_copy") || value->from("aten::permute_copy"));
         value = value->producer->input()) {
      layer.moves_.push_back(value->producer);
    }
    layer.node_ = value->producer;
    if (value->uses != 1 || !(value->from("aten::convolution") || value->from("ptec::linear"))) return std::nullopt;
    if (!layer.weight().value()->constant || (layer.bias() && !layer.bias().value()->constant)) return std::nullopt;
    if (!layer.variesOnlyByChannel(other->type.shape, x->type.rank())) return std::nullopt;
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
    const Shape &from = move.input()->type.shape, &to = move.result()->type.shape;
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

}  // namespace

Vals foldScale(const Node& node, Builder& b) {
  Val factor;
  std::optional<Layer> layer = Layer::before(node, b, factor);
  // A weight that something else reads would have to be stored twice.
  if (!layer || layer->weight().value()->uses > 1) return {};
  if (node.is("aten::div.Tensor")) factor = 1 / factor;
  // Infinity times a weight of 0 would be NaN.
  if (!isFinite(*factor.value()->constant)) return {};
  return layer->rebuild(layer->scaledWeight(factor), layer->bias() ? layer->bias() * factor : Val());
}

Vals foldShift(const Node& node, Builder& b) {
  Val shift;
  std::optional<Layer> layer = Layer::before(node, b, shift);
  if (!layer || !node.args().arg("alpha").isNumber() || node.args().number("alpha") != 1) return {};
  if (node.is("aten::sub.Tensor")) shift = -shift;
  return layer->rebuild(layer->weight(), layer->bias() ? layer->bias() + shift : shift.expand({layer->channels()}));
}

}  // namespace ptec
