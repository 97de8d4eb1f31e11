#include "random_network.h"

#include "ptec/compiler/decompose/all_ops.h"
#include "running.h"

namespace ptec {
namespace {

class Generator {
 public:
  explicit Generator(uint32_t seed)
      : dice_(seed), method_{.graph = std::make_unique<Graph>(allOps())}, b_(*method_.graph) {}

  Method run() {
    Sym batch = dice_.flip() ? Sym::symbol("n", {1, 3}) : dice_.roll(1, 2);
    Sym width = dice_.roll(0, 3) == 0 ? Sym::symbol("w", {6, 12}) : dice_.roll(4, 9);
    values_.push_back(
        b_[method_.graph->addInput({DType::F32, {batch, 2 * dice_.roll(1, 3), dice_.roll(4, 9), width}}, "x")]);
    method_.inputs.push_back({"x"});
    while (values_.size() < 12) {
      Val x = dice_.roll(0, 3) > 0 ? values_.back() : any();
      if (Val y = x.rank() == 4 && dice_.flip() ? imageLayer(x) : layer(x)) values_.push_back(y);
    }
    for (Val output : {values_.back(), any()}) {
      method_.graph->outputs.push_back(output.value());
      method_.outputs.emplace_back();
    }
    return std::move(method_);
  }

 private:
  Val any() { return values_[dice_.roll(0, std::ssize(values_) - 1)]; }
  Val weight(const Dims& sizes) { return b_.constant(Constant::of(dice_.tensor(DType::F32, sizes))) * 0.25; }
  Val maybeBias(int64_t channels) { return dice_.flip() ? weight({channels}) : Val(); }
  Dims pair(int64_t low, int64_t high) { return {dice_.roll(low, high), dice_.roll(low, high)}; }

  int64_t groupsFor(int64_t channels) {
    if (dice_.flip()) return 1;
    return dice_.flip() || channels % 2 != 0 ? channels : 2;
  }

  Val imageLayer(Val x) {
    if (!x.size(1).isConstant() || x.size(2).range().min < 3 || x.size(3).range().min < 3) return {};
    int64_t channels = x.size(1).fixed();
    int64_t groups = groupsFor(channels);
    int64_t outputs = groups * dice_.roll(1, 3);
    Dims kernel = pair(1, 3);
    Dims window = pair(2, 3);
    Dims stride = pair(1, 2);
    Dims padding = pair(0, 1);
    switch (dice_.roll(0, 7)) {
      case 0:
        return x.op("conv_transpose2d.input", weight({channels, outputs / groups, window[0] + 1, 3}),
                    maybeBias(outputs), stride, padding, Dims{stride[0] - 1, 0}, groups);
      case 1: return x.op("max_pool2d", window, stride, padding, 1, dice_.flip());
      case 2: return x.op("avg_pool2d", window, stride, padding, dice_.flip(), dice_.flip());
      case 3:
        return dice_.flip() ? x.mean({dice_.roll(1, 2), 3}, dice_.flip())
                            : x.op("upsample_bilinear2d.vec", pair(2, 9), dice_.flip(), Arg());
      case 4:
        return dice_.flip() ? x.op("upsample_nearest2d.vec", pair(2, 9), Arg()) : x.op("prelu", weight({channels}));
      default:
        return x.op("conv2d", weight({outputs, channels / groups, kernel[0], kernel[1]}), maybeBias(outputs), stride,
                    padding, Dims{kernel[0] == 2 ? dice_.roll(1, 2) : 1, 1}, groups);
    }
  }

  Val layer(Val x) {
    constexpr std::string_view kActivations[] = {"relu", "hardtanh",   "sigmoid", "tanh", "hardswish",
                                                 "gelu", "leaky_relu", "elu",     "abs",  "sin"};
    int64_t dim = dice_.roll(0, x.rank() - 1);
    int64_t other = dice_.roll(0, x.rank() - 1);
    bool isFixed = x.size(dim).isConstant();
    bool isSmall = x.numel().upperBound() < 2000;
    Val partner = any();
    switch (dice_.roll(0, 12)) {
      case 0: return x.transpose(dim, other);
      case 1: return x.rank() > 2 && dim > 0 ? x.flatten(dim - 1, dim) : Val();
      case 2:
        if (x.rank() >= 5 || !isFixed) return {};
        return x.op("unflatten.int", dim, Dims{x.size(dim) % 2 == 0 ? 2 : 1, -1});
      case 3: return x.size(dim).range().min > 2 ? x.slice(dim, 1, x.size(dim) - dice_.roll(0, 1)) : Val();
      case 4: return x.rank() > 2 ? x.select(dim, dice_.roll(-1, 0)) : Val();
      case 5:
        if (!isSmall) return {};
        return cat({x, x.op("neg"), partner.shape() == x.shape() ? partner : x}, dim);
      case 6: return isSmall ? x.op("constant_pad_nd", Dims{dice_.roll(0, 2), 1, 1, 0}, 0.5) : Val();
      case 7: return x.op("softmax.int", dim);
      case 8: return x.size(-1).isConstant() ? x.op("linear", weight({4, x.size(-1).fixed()}), maybeBias(4)) : Val();
      case 9: return x.size(-2).upperBound() < 20 ? x.op("tanh").op("matmul", x.transpose(-1, -2)) : Val();
      case 10: return partner.shape() == x.shape() ? x + partner : x * x.mean({0}).op("sigmoid");
      case 11: return isFixed ? x * weight({x.size(dim).fixed()}).view(broadcastAlong(x, dim)) + 1 : Val();
      default: return x.op(kActivations[dice_.roll(0, std::size(kActivations) - 1)]);
    }
  }

  static Shape broadcastAlong(Val x, int64_t dim) {
    Shape shape(x.rank() - dim, 1);
    shape[0] = x.size(dim);
    return shape;
  }

  Dice dice_;
  Method method_;
  Builder b_;
  Vals values_;
};

}  // namespace

Method randomNetwork(uint32_t seed) { return Generator(seed).run(); }

}  // namespace ptec
