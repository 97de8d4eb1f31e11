// Elementwise operators keep whatever order their input has. Square roots and logarithms are left out:
// XNNPACK gives NaN for rsqrt(0) and sqrt(inf), and a finite log(NaN).
#include <cmath>
#include <numbers>

#include "backends/xnnpack/target/lowering.h"
#include "support/math.h"

namespace ptec::xnn {
namespace {

/// Lowers a node of one input, given how to compute its result from that input's tensor.
void lowerInInputOrder(const Node& node, Lowering& l, FunctionRef<Id(Id input, const Shape& dims)> compute) {
  Order order = l.orderOf(node.input());
  l.set(node.result(), compute(l.get(node.input()), inOrder(node.result()->type.shape, order)), order);
}

template <Operation operation>
void unary(const Node& node, Lowering& l) {
  lowerInInputOrder(node, l, [&](Id x, const Shape& dims) { return l.blob.addUnary(operation, x, dims); });
}

/// XNNPACK's `Negate` subtracts from zero, so it never gives -0.0, whose sign `atan2` and `copysign` read.
void negate(const Node& node, Lowering& l) {
  lowerInInputOrder(node, l, [&](Id x, const Shape& dims) {
    return l.blob.addBinary(Operation::Multiply, x, l.addNumber(-1), dims);
  });
}

/// The factor is the second argument.
template <Operation operation>
void unaryWithFactor(const Node& node, Lowering& l) {
  auto factor = static_cast<float>(node.arguments[1].number());
  lowerInInputOrder(node, l, [&](Id x, const Shape& dims) {
    return l.blob.addNode(operation, dims,
                          [&](auto& b, Id result) { return CreateUnaryWithFactor(b, factor, x, result); });
  });
}

Refusal refusesLeakyRelu(const Node& node) {
  return unless(std::isfinite(static_cast<float>(node.arguments[1].number())), "the slope is not finite");
}

Refusal refusesElu(const Node& node) {
  Args a = node.args();
  bool hasPositiveAlpha = a.number("alpha") > 0 && std::isnormal(static_cast<float>(a.number("alpha")));
  bool hasScales = a.number("scale") != 1 || a.number("input_scale") != 1;
  return unless(hasPositiveAlpha && !hasScales, "XNNPACK's ELU has a positive alpha and no scales");
}

Refusal refusesClamp(const Node& node) {
  auto bounds = clampBounds(node);
  return unless(bounds && bounds->first < bounds->second, "the lower bound is not below the upper");
}

void clamp(const Node& node, Lowering& l) {
  lowerInInputOrder(node, l, [&](Id x, const Shape& /*dims*/) {
    auto [min, max] = clampBounds(node).value();
    bool isFused = ownsInput(node) && l.blob.tryClamp(x, min, max);
    return isFused ? x : l.blob.addClamp(x, min, max);
  });
}

void gelu(const Node& node, Lowering& l) {
  if (node.args().string("approximate") == "none") return unary<Operation::Gelu>(node, l);
  // The tanh form is x sigmoid(x (k + 0.044715 k x^2)).
  constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  lowerInInputOrder(node, l, [&](Id x, const Shape& dims) {
    auto times = [&](Id a, Id b) { return l.blob.addBinary(Operation::Multiply, a, b, dims); };
    Id square = l.blob.addUnary(Operation::Square, x, dims);
    Id scaled = times(square, l.addNumber(0.044715 * kScale));
    Id slope = l.blob.addBinary(Operation::Add, scaled, l.addNumber(kScale), dims);
    return times(x, l.blob.addUnary(Operation::Sigmoid, times(x, slope), dims));
  });
}

template <Operation operation>
void binary(const Node& node, Lowering& l) {
  Order order = l.commonOrder(node);
  Id left = l.aligned(node.input(0), order);
  Id right = l.aligned(node.input(1), order);
  l.set(node.result(), l.blob.addBinary(operation, left, right, inOrder(node.result()->type.shape, order)), order);
}

Refusal refusesAlpha(const Node& node) { return unless(node.args().number("alpha") == 1, "XNNPACK has no alpha"); }

/// Runtimes differ in which shapes of slope their own PReLU takes, so it is max(x, 0) + slope min(x, 0).
/// Those two are clamps, because XNNPACK's `Maximum` and `Minimum` lose a NaN on x86.
void prelu(const Node& node, Lowering& l) {
  Order order = l.commonOrder(node);
  Shape dims = inOrder(node.result()->type.shape, order);
  Id x = l.aligned(node.input(0), order);
  Id slope = l.aligned(node.input(1), order);
  Id positive = l.blob.addClamp(x, 0, math::kInfinity);
  Id negative = l.blob.addClamp(x, -math::kInfinity, 0);
  Id sloped = l.blob.addBinary(Operation::Multiply, negative, slope, dims);
  l.set(node.result(), l.blob.addBinary(Operation::Add, positive, sloped, dims), order);
}

constexpr Row kElementwiseRows[] = {
    {"aten::add.Tensor", refusesAlpha, binary<Operation::Add>},
    {"aten::sub.Tensor", refusesAlpha, binary<Operation::Subtract>},
    {"aten::mul.Tensor", nullptr, binary<Operation::Multiply>},
    {"aten::div.Tensor", nullptr, binary<Operation::Divide>},
    {"aten::minimum", nullptr, binary<Operation::Minimum>},
    {"aten::maximum", nullptr, binary<Operation::Maximum>},
    {"ptec::prelu", nullptr, prelu},
    {"aten::abs", nullptr, unary<Operation::Abs>},
    {"aten::neg", nullptr, negate},
    {"aten::floor", nullptr, unary<Operation::Floor>},
    {"aten::ceil", nullptr, unary<Operation::Ceiling>},
    {"aten::exp", nullptr, unary<Operation::Exp>},
    {"aten::tanh", nullptr, unary<Operation::Tanh>},
    {"aten::sigmoid", nullptr, unary<Operation::Sigmoid>},
    {"aten::hardswish", nullptr, unary<Operation::Hardswish>},
    {"aten::gelu", nullptr, gelu},
    {"aten::leaky_relu", refusesLeakyRelu, unaryWithFactor<Operation::LeakyRelu>},
    {"aten::elu", refusesElu, unaryWithFactor<Operation::Elu>},
    {"aten::relu", nullptr, clamp},
    {"aten::hardtanh", refusesClamp, clamp},
    {"aten::clamp", refusesClamp, clamp},
};

}  // namespace

std::span<const Row> elementwiseRows() { return kElementwiseRows; }

}  // namespace ptec::xnn
