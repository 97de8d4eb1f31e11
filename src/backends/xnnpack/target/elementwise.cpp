// Elementwise operators keep whatever order their input has. Square roots and logarithms are left out:
// XNNPACK gives NaN for rsqrt(0) and sqrt(inf), and a finite log(NaN).
#include <cmath>
#include <numbers>

#include "backends/xnnpack/target/lowering.h"
#include "support/math.h"

namespace ptec::xnn {
namespace {

/// Lowers a node of one input, given how to compute its result from that input's tensor.
void inPlaceOrder(const IrNode& node, Lowering& l, FunctionRef<Id(Id input, const Shape& dims)> compute) {
  Order order = l.orderOf(node.input());
  l.set(node.result(), compute(l.get(node.input()), inOrder(node.result()->type.shape, order)), order);
}

template <Operation operation>
void unary(const IrNode& node, Lowering& l) {
  inPlaceOrder(node, l, [&](Id x, const Shape& dims) { return l.blob.addUnary(operation, x, dims); });
}

/// The factor is the second argument.
template <Operation operation>
void unaryWithFactor(const IrNode& node, Lowering& l) {
  auto factor = static_cast<float>(node.arguments[1].number());
  inPlaceOrder(node, l, [&](Id x, const Shape& dims) {
    return l.blob.addNode(operation, dims,
                          [&](auto& b, Id result) { return CreateUnaryWithFactor(b, factor, x, result); });
  });
}

Refusal refusesLeakyRelu(const IrNode& node) {
  return unless(std::isfinite(static_cast<float>(node.arguments[1].number())), "the slope is not finite");
}

Refusal refusesElu(const IrNode& node) {
  Args a = node.args();
  return unless(a.number("alpha") > 0 && std::isnormal(static_cast<float>(a.number("alpha"))) &&
                    a.number("scale") == 1 && a.number("input_scale") == 1,
                "XNNPACK's ELU has a positive alpha and no scales");
}

Refusal refusesClamp(const IrNode& node) {
  auto bounds = clampBounds(node);
  return unless(bounds && bounds->first < bounds->second, "the lower bound is not below the upper");
}

Id addClamp(Id x, float min, float max, Lowering& l) {
  Id result = l.blob.addUnary(Operation::Clamp, x, Shape(l.blob.dimsOf(x)));
  l.blob.tryClamp(result, min, max);
  return result;
}

void clamp(const IrNode& node, Lowering& l) {
  auto [min, max] = clampBounds(node).value();
  inPlaceOrder(node, l, [&, min = min, max = max](Id x, const Shape&) {
    return ownsInput(node) && l.blob.tryClamp(x, min, max) ? x : addClamp(x, min, max, l);
  });
}

void gelu(const IrNode& node, Lowering& l) {
  if (node.args().string("approximate") == "none") return unary<Operation::Gelu>(node, l);
  // The tanh form is x sigmoid(x (k + 0.044715 k x^2)).
  constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  inPlaceOrder(node, l, [&](Id x, const Shape& dims) {
    auto times = [&](Id a, Id b) { return l.blob.addBinary(Operation::Multiply, a, b, dims); };
    Id square = l.blob.addUnary(Operation::Square, x, dims);
    Id scaled = times(square, l.addNumber(0.044715 * kScale));
    Id slope = l.blob.addBinary(Operation::Add, scaled, l.addNumber(kScale), dims);
    return times(x, l.blob.addUnary(Operation::Sigmoid, times(x, slope), dims));
  });
}

template <Operation operation>
void binary(const IrNode& node, Lowering& l) {
  Order order = l.commonOrder(node);
  Id left = l.aligned(node.input(0), order), right = l.aligned(node.input(1), order);
  l.set(node.result(), l.blob.addBinary(operation, left, right, inOrder(node.result()->type.shape, order)), order);
}

Refusal refusesAlpha(const IrNode& node) { return unless(node.args().number("alpha") == 1, "XNNPACK has no alpha"); }

/// Runtimes differ in which shapes of slope their own PReLU takes, so it is max(x, 0) + slope min(x, 0).
/// Those two are clamps, because XNNPACK's `Maximum` and `Minimum` lose a NaN on x86.
void prelu(const IrNode& node, Lowering& l) {
  Order order = l.commonOrder(node);
  Shape dims = inOrder(node.result()->type.shape, order);
  Id x = l.aligned(node.input(0), order), slope = l.aligned(node.input(1), order);
  Id above = addClamp(x, 0, math::kInfinity, l), below = addClamp(x, -math::kInfinity, 0, l);
  l.set(node.result(),
        l.blob.addBinary(Operation::Add, above, l.blob.addBinary(Operation::Multiply, below, slope, dims), dims),
        order);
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
    {"aten::neg", nullptr, unary<Operation::Negate>},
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
