// Elementwise operators keep whatever order their input has.
#include <cmath>

#include "backends/nnapi/target/lowering.h"
#include "support/math.h"

namespace ptec::nnapi {
namespace {

constexpr const Operation& operationWith(int32_t code) {
  return *std::ranges::find(kOperations, code, &Operation::code);
}

template <int32_t code>
void unary(const Node& node, Lowering& l) {
  l.setResult(node, l.orderOf(node.input()), operationWith(code), {l.get(node.input())});
}

template <int32_t code>
constexpr Row unaryRow(std::string_view op) {
  return {op, from<operationWith(code).level>, unary<code>};
}

template <int32_t code>
Need binaryNeeds(const Node& node) {
  if (node.args().has("alpha") && node.args().number("alpha") != 1) return "NNAPI has no alpha";
  int level = operationWith(code).level;
  node.forEachInput([&](const Value* input) {
    if (!input->constant && input->type.rank() < 4 && node.result()->type.rank() == 4)
      level = std::max(level, kTransposes);
  });
  return level;
}

template <int32_t code>
void binary(const Node& node, Lowering& l) {
  Order order = l.commonOrder(node);
  std::vector<Id> inputs{l.aligned(node.input(0), order), l.aligned(node.input(1), order)};
  // Only the four of arithmetic, which came first, can fuse an activation.
  if (operationWith(code).level < kAndroid10) inputs.push_back(l.model.activation());
  l.setResult(node, order, operationWith(code), inputs);
}

template <int32_t code>
constexpr Row binaryRow(std::string_view op) {
  return {op, binaryNeeds<code>, binary<code>};
}

struct Rectifier {
  std::pair<float, float> bounds;
  Activation activation;
  Operation operation;
};

const Rectifier* rectifierFor(std::pair<float, float> bounds) {
  static constexpr Rectifier kRectifiers[] = {{{0, math::kInfinity}, Activation::Relu, "RELU"_op},
                                              {{-1, 1}, Activation::Relu1, "RELU1"_op},
                                              {{0, 6}, Activation::Relu6, "RELU6"_op}};
  const Rectifier* found = std::ranges::find(kRectifiers, bounds, &Rectifier::bounds);
  return found == std::end(kRectifiers) ? nullptr : found;
}

Need clampNeeds(const Node& node) {
  auto bounds = clampBounds(node);
  if (!bounds || !(bounds->first < bounds->second)) return "the lower bound is not below the upper";
  return rectifierFor(*bounds) ? 1 : "MAXIMUM"_op.level;
}

void clamp(const Node& node, Lowering& l) {
  auto [min, max] = clampBounds(node).value();
  Id x = l.get(node.input());
  if (const Rectifier* rectifier = rectifierFor({min, max})) {
    if (!ownsInput(node) || !l.model.tryFuse(x, rectifier->activation))
      x = l.model.addInKind(rectifier->operation, {x});
  } else {
    x = l.model.addInKind("MAXIMUM"_op, {x, l.addNumber(min)});
    if (max != math::kInfinity) x = l.model.addInKind("MINIMUM"_op, {x, l.addNumber(max)});
  }
  l.set(node.result(), x, l.orderOf(node.input()));
}

void leakyRelu(const Node& node, Lowering& l) {
  l.setResult(node, l.orderOf(node.input()), "PRELU"_op,
              {l.get(node.input()), l.addNumber(node.arguments[1].number())});
}

Need eluNeeds(const Node& node) {
  Args a = node.args();
  return {unless(a.number("alpha") > 0 && a.number("scale") == 1 && a.number("input_scale") == 1,
                 "NNAPI's ELU has a positive alpha and no scales"),
          "ELU"_op.level};
}

void elu(const Node& node, Lowering& l) {
  l.setResult(node, l.orderOf(node.input()), "ELU"_op,
              {l.get(node.input()), l.model.number(static_cast<float>(node.args().number("alpha")))});
}

/// Before it had an operation of its own, it was x relu6(x + 3) / 6.
void hardswish(const Node& node, Lowering& l) {
  if (l.level >= "HARD_SWISH"_op.level) return unary<"HARD_SWISH"_op.code>(node, l);
  ModelWriter& m = l.model;
  Id x = l.get(node.input());
  Id gate = m.addInKind("ADD"_op, {x, l.addNumber(3), m.activation()});
  m.tryFuse(gate, Activation::Relu6);
  gate = m.addInKind("MUL"_op, {gate, l.addNumber(1.0 / 6), m.activation()});
  l.setResult(node, l.orderOf(node.input()), "MUL"_op, {x, gate, m.activation()});
}

constexpr Row kElementwiseRows[] = {
    binaryRow<"ADD"_op.code>("aten::add.Tensor"),
    binaryRow<"SUB"_op.code>("aten::sub.Tensor"),
    binaryRow<"MUL"_op.code>("aten::mul.Tensor"),
    binaryRow<"DIV"_op.code>("aten::div.Tensor"),
    binaryRow<"MINIMUM"_op.code>("aten::minimum"),
    binaryRow<"MAXIMUM"_op.code>("aten::maximum"),
    binaryRow<"PRELU"_op.code>("ptec::prelu"),
    unaryRow<"ABS"_op.code>("aten::abs"),
    unaryRow<"NEG"_op.code>("aten::neg"),
    unaryRow<"FLOOR"_op.code>("aten::floor"),
    unaryRow<"EXP"_op.code>("aten::exp"),
    unaryRow<"LOG"_op.code>("aten::log"),
    unaryRow<"SQRT"_op.code>("aten::sqrt"),
    unaryRow<"RSQRT"_op.code>("aten::rsqrt"),
    unaryRow<"TANH"_op.code>("aten::tanh"),
    unaryRow<"LOGISTIC"_op.code>("aten::sigmoid"),
    {"aten::hardswish", from<1>, hardswish},
    {"aten::leaky_relu", from<"PRELU"_op.level>, leakyRelu},
    {"aten::elu", eluNeeds, elu},
    {"aten::relu", from<1>, clamp},
    {"aten::hardtanh", clampNeeds, clamp},
    {"aten::clamp", clampNeeds, clamp},
};

}  // namespace

std::span<const Row> elementwiseRows() { return kElementwiseRows; }

}  // namespace ptec::nnapi
