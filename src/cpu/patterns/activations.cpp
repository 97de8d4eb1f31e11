#include "cpu/patterns/activations.h"

#include <cmath>
#include <map>
#include <set>

namespace ptec::xnn::run {
namespace {

constexpr int kMaxDepth = 5;

constexpr std::pair<Operation, Curve> kSingleNodes[] = {
    {Operation::Gelu, Curve::Gelu},           {Operation::Sigmoid, Curve::Sigmoid},
    {Operation::Tanh, Curve::Tanh},           {Operation::Exp, Curve::Exp},
    {Operation::Hardswish, Curve::Hardswish}, {Operation::Elu, Curve::Elu},
    {Operation::LeakyRelu, Curve::LeakyRelu}};

/// Coefficients, by the powers of the input and of the gate: the sigmoid or tanh.
using Polynomial = std::map<std::pair<int, int>, double>;

bool isClose(const std::optional<Polynomial>& found, const Polynomial& wanted) {
  return found && std::ranges::equal(*found, wanted, [](const auto& a, const auto& b) {
           return a.first == b.first && std::abs(a.second - b.second) <= 3e-7 * std::abs(b.second);
         });
}

const Node* arithmeticWriter(const Uses& uses, int value) {
  for (Operation kind : {Operation::Add, Operation::Multiply, Operation::Square}) {
    if (const Node* node = uses.floatWriter(value, kind)) return node->isBounded() ? nullptr : node;
  }
  return nullptr;
}

/// The values that sums and products make `value` from.
void collectTerms(const Uses& uses, int value, int depth, std::set<int>& terms) {
  terms.insert(value);
  if (const Node* node = depth > 0 ? arithmeticWriter(uses, value) : nullptr) {
    for (int input : node->inputs) collectTerms(uses, input, depth - 1, terms);
  }
}

struct Expansion {
  std::optional<Polynomial> expand(int value, int depth = kMaxDepth) {
    if (value == input) return Polynomial{{{1, 0}, 1}};
    if (value == gate.output()) return Polynomial{{{0, 1}, 1}};
    if (std::optional<float> number = uses.number(value)) return Polynomial{{{0, 0}, *number}};
    const Node* node = depth > 0 ? arithmeticWriter(uses, value) : nullptr;
    if (!node) return std::nullopt;
    nodes.insert(node);
    std::optional<Polynomial> a = expand(node->inputs.front(), depth - 1), b = expand(node->inputs.back(), depth - 1);
    if (!a || !b) return std::nullopt;
    Polynomial result = node->kind == Operation::Add ? *a : Polynomial();
    for (const auto& [powers, coefficient] : *b) {
      if (node->kind == Operation::Add) {
        result[powers] += coefficient;
        continue;
      }
      for (const auto& [others, factor] : *a) {
        result[{powers.first + others.first, powers.second + others.second}] += coefficient * factor;
      }
    }
    return result;
  }

  Curve classify(int value) {
    constexpr double kLinear = 0.7978845608028654, kCubic = kLinear * 0.044715;
    std::optional<Polynomial> outer = expand(value), inner = expand(gate.inputs[0]);
    if (gate.kind == Operation::Tanh) {
      bool isGelu =
          isClose(outer, {{{1, 0}, 0.5}, {{1, 1}, 0.5}}) && isClose(inner, {{{1, 0}, kLinear}, {{3, 0}, kCubic}});
      return isGelu ? Curve::TanhGelu : Curve::None;
    }
    if (!isClose(outer, {{{1, 1}, 1}})) return Curve::None;
    if (isClose(inner, {{{1, 0}, 1}})) return Curve::Silu;
    return isClose(inner, {{{1, 0}, 2 * kLinear}, {{3, 0}, 2 * kCubic}}) ? Curve::TanhGelu : Curve::None;
  }

  /// Whether the matched nodes are all that read the input and each other.
  bool isClosed(int result) const {
    std::map<int, int> reads;
    for (const Node* node : nodes) {
      for (int value : node->inputs) ++reads[value];
    }
    return reads[input] == uses.readers(input) && std::ranges::all_of(nodes, [&](const Node* node) {
             return node->output() == result || reads[node->output()] == uses.readers(node->output());
           });
  }

  const Uses& uses;
  int input;
  const Node& gate;
  std::set<const Node*> nodes{&gate};
};

}  // namespace

std::optional<ActivationMatch> matchActivation(const Uses& uses, int value) {
  for (auto [kind, curve] : kSingleNodes) {
    if (const Node* node = uses.floatWriter(value, kind)) {
      return ActivationMatch{{curve, node->factor}, node->inputs[0], uses.readers(node->inputs[0]) == 1};
    }
  }
  std::set<int> terms;
  collectTerms(uses, value, 3, terms);
  for (int term : terms) {
    const Node* gate = uses.floatWriter(term, Operation::Sigmoid);
    if (!gate) gate = uses.floatWriter(term, Operation::Tanh);
    if (!gate) continue;
    for (int input : terms) {
      Expansion expansion{uses, input, *gate};
      Curve curve = expansion.classify(value);
      if (curve != Curve::None) return ActivationMatch{{curve}, input, expansion.isClosed(value)};
    }
  }
  return std::nullopt;
}

std::string_view toString(Activation activation) {
  constexpr std::string_view kNames[] = {"",     "Silu", "Gelu",      "TanhGelu", "Sigmoid",
                                         "Tanh", "Exp",  "Hardswish", "Elu",      "LeakyRelu"};
  return kNames[static_cast<size_t>(activation.curve)];
}

}  // namespace ptec::xnn::run
