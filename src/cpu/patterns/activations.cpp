#include "cpu/patterns/activations.h"

#include <cmath>
#include <map>
#include <set>

namespace ptec::cpu {
namespace {

/// The activations that are one operation.
constexpr std::pair<OpKind, ActivationKind> kPlainActivations[] = {
    {OpKind::Gelu, ActivationKind::Gelu},           {OpKind::Sigmoid, ActivationKind::Sigmoid},
    {OpKind::Tanh, ActivationKind::Tanh},           {OpKind::Exp, ActivationKind::Exp},
    {OpKind::Hardswish, ActivationKind::Hardswish}, {OpKind::Elu, ActivationKind::Elu},
    {OpKind::LeakyRelu, ActivationKind::LeakyRelu}};

/// A product of powers of the input x and of the gate g, which is the sigmoid or tanh.
struct Monomial {
  friend auto operator<=>(const Monomial&, const Monomial&) = default;
  int inputPower, gatePower;
};
constexpr Monomial kOne{0, 0}, kX{1, 0}, kXCubed{3, 0}, kGate{0, 1}, kXGate{1, 1};

/// The coefficient of each monomial.
using Polynomial = std::map<Monomial, double>;

Polynomial sumOf(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b) a[monomial] += coefficient;
  return a;
}

Polynomial productOf(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [right, rightCoefficient] : b) {
    for (const auto& [left, leftCoefficient] : a) {
      Monomial monomial{left.inputPower + right.inputPower, left.gatePower + right.gatePower};
      product[monomial] += leftCoefficient * rightCoefficient;
    }
  }
  return product;
}

/// Whether the two agree, but for the rounding of float32 constants.
bool isClose(const std::optional<Polynomial>& found, const Polynomial& wanted) {
  constexpr double kTolerance = 3e-7;
  return found && std::ranges::equal(*found, wanted, [](const auto& a, const auto& b) {
           return a.first == b.first && std::abs(a.second - b.second) <= kTolerance * std::abs(b.second);
         });
}

const Operation* arithmeticWriter(const Uses& uses, TensorId id) {
  for (OpKind kind : {OpKind::Add, OpKind::Multiply, OpKind::Square}) {
    if (const Operation* op = uses.floatWriter(id, kind)) return op->isBounded() ? nullptr : op;
  }
  return nullptr;
}

/// The tensors that up to `depth` levels of sums and products make `id` from.
void collectTerms(const Uses& uses, TensorId id, int depth, std::set<TensorId>& terms) {
  terms.insert(id);
  const Operation* op = arithmeticWriter(uses, id);
  if (!op || depth == 0) return;
  for (TensorId input : op->inputs) collectTerms(uses, input, depth - 1, terms);
}

/// Tests one guess at which tensor is an activation's input and which operation its gate.
class GatedActivationMatcher {
 public:
  GatedActivationMatcher(const Uses& uses, TensorId input, const Operation& gate)
      : uses_(uses), input_(input), gate_(gate), matched_{&gate} {}

  ActivationKind classify(TensorId result) {
    // GELU's approximation is x (1 + tanh(u)) / 2, which is x sigmoid(2u), where u = kLinear x + kCubic x^3.
    constexpr double kLinear = 0.7978845608028654, kCubic = kLinear * 0.044715;
    std::optional<Polynomial> outer = expand(result, kMaxDepth);
    std::optional<Polynomial> inner = expand(gate_.inputs[0], kMaxDepth);
    if (gate_.kind == OpKind::Tanh) {
      bool isGelu = isClose(outer, {{kX, 0.5}, {kXGate, 0.5}}) && isClose(inner, {{kX, kLinear}, {kXCubed, kCubic}});
      return isGelu ? ActivationKind::TanhGelu : ActivationKind::None;
    }
    if (!isClose(outer, {{kXGate, 1}})) return ActivationKind::None;
    if (isClose(inner, {{kX, 1}})) return ActivationKind::Silu;
    bool isGelu = isClose(inner, {{kX, 2 * kLinear}, {kXCubed, 2 * kCubic}});
    return isGelu ? ActivationKind::TanhGelu : ActivationKind::None;
  }

  /// After `classify`: whether the matched operations are all that read the input and each other.
  bool isOnlyReader(TensorId result) const {
    std::map<TensorId, int> reads;
    for (const Operation* op : matched_) {
      for (TensorId id : op->inputs) ++reads[id];
    }
    auto isReadOnlyHere = [&](TensorId id) { return reads[id] == uses_.readers(id); };
    return isReadOnlyHere(input_) && std::ranges::all_of(matched_, [&](const Operation* op) {
             return op->output() == result || isReadOnlyHere(op->output());
           });
  }

 private:
  static constexpr int kMaxDepth = 5;

  /// `id` as a polynomial in the input and the gate, if `depth` levels of sums and products make it one.
  std::optional<Polynomial> expand(TensorId id, int depth) {
    if (id == input_) return Polynomial{{kX, 1}};
    if (id == gate_.output()) return Polynomial{{kGate, 1}};
    if (std::optional<float> number = uses_.number(id)) return Polynomial{{kOne, *number}};
    const Operation* op = arithmeticWriter(uses_, id);
    if (!op || depth == 0) return std::nullopt;
    matched_.insert(op);
    // A square has one input, which is then both factors.
    std::optional<Polynomial> left = expand(op->inputs.front(), depth - 1);
    std::optional<Polynomial> right = expand(op->inputs.back(), depth - 1);
    if (!left || !right) return std::nullopt;
    return op->kind == OpKind::Add ? sumOf(*left, *right) : productOf(*left, *right);
  }

  const Uses& uses_;
  TensorId input_;
  const Operation& gate_;
  std::set<const Operation*> matched_;
};

}  // namespace

std::optional<ActivationMatch> matchActivation(const Uses& uses, TensorId id) {
  for (auto [opKind, kind] : kPlainActivations) {
    if (const Operation* op = uses.floatWriter(id, opKind)) {
      TensorId input = op->inputs[0];
      return ActivationMatch{{kind, op->factor}, input, uses.readers(input) == 1};
    }
  }
  std::set<TensorId> terms;
  collectTerms(uses, id, /*depth=*/3, terms);
  for (TensorId term : terms) {
    const Operation* gate = uses.floatWriter(term, OpKind::Sigmoid);
    if (!gate) gate = uses.floatWriter(term, OpKind::Tanh);
    if (!gate) continue;
    for (TensorId input : terms) {
      GatedActivationMatcher matcher(uses, input, *gate);
      ActivationKind kind = matcher.classify(id);
      if (kind != ActivationKind::None) return ActivationMatch{{kind}, input, matcher.isOnlyReader(id)};
    }
  }
  return std::nullopt;
}

std::string_view toString(Activation activation) {
  constexpr std::string_view kNames[] = {"",     "Silu", "Gelu",      "TanhGelu", "Sigmoid",
                                         "Tanh", "Exp",  "Hardswish", "Elu",      "LeakyRelu"};
  return kNames[static_cast<size_t>(activation.kind)];
}

}  // namespace ptec::cpu
