#include "compiler/passes/fold_hazards.h"

#include <cmath>
#include <map>

#include "support/math.h"

namespace ptec {
namespace {

/// Stops at the first element for which `holds` is false.
bool allElements(const Constant& constant, FunctionRef<bool(double)> holds) {
  OwnedTensor tensor = constant.load();
  std::array<double, 256> block;
  int64_t count = tensor.view().numel();
  for (int64_t start = 0; start < count; start += std::ssize(block)) {
    int64_t length = std::min<int64_t>(count - start, block.size());
    convertElements(tensor.dtype, tensor.view().at(start), 1, DType::F64, block.data(), length);
    if (!std::all_of(block.begin(), block.begin() + length, holds)) return false;
  }
  return true;
}

/// The element that is farthest from 0; infinite if any is not finite.
double extremeOf(const Constant& constant) {
  double extreme = 0;
  bool isFinite = allElements(constant, [&](double value) {
    if (std::abs(value) > std::abs(extreme)) extreme = value;
    return std::isfinite(value);
  });
  return isFinite ? extreme : math::kInfinity;
}

/// The largest power of two that divides a finite value other than 0.
double lowestBitOf(double value) {
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  auto digits = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), kDigits));
  return std::ldexp(1.0, exponent - kDigits + std::countr_zero(digits));
}

/// Whether the elements are small whole numbers, all times one power of two. Sums of their products with pixels, masks
/// or counts are exact.
bool isCoarse(const Constant& constant) {
  constexpr double kMostSteps = 1024;
  double largest = 0;
  double step = math::kInfinity;
  return allElements(constant, [&](double value) {
    if (value == 0 || !std::isfinite(value)) return value == 0;
    largest = std::max(largest, std::abs(value));
    step = std::min(step, lowestBitOf(value));
    return largest <= kMostSteps * step;
  });
}

/// Whether coarse weights stay exact when this is folded into them.
bool keepsExact(const Node& node, const Constant& constant) {
  if (!node.is("aten::div.Tensor")) return isCoarse(constant);
  auto isPowerOfTwo = [](double x) { return x != 0 && std::isfinite(x) && lowestBitOf(x) == std::abs(x); };
  return allElements(constant, isPowerOfTwo);
}

/// What one shift and the transforms after it add to a value. Each constant counts as its extreme element.
struct Offset {
  void follow(const Node& transform, double constant) {
    if (transform.is("aten::mul.Tensor") || transform.is("aten::div.Tensor")) {
      double factor = transform.is("aten::mul.Tensor") ? constant : 1 / constant;
      sum *= factor;
      peak *= std::abs(factor);
      return;
    }
    sum += transform.is("aten::sub.Tensor") ? -constant : constant;
    peak = std::max(peak, std::abs(sum));
  }
  /// Adding a number and taking it away again rounds to that number's precision, which a bias of 0 would not.
  bool cancels() const { return std::abs(sum) < peak / 256; }

  Node* first = nullptr;
  double sum = 0, peak = 0;
};

/// The path from a layer to a value that is its result rearranged, scaled and shifted.
struct Chain {
  const Node* layer = nullptr;
  std::vector<Offset> offsets;
};

}  // namespace

std::optional<AffineTransform> AffineTransform::of(const Node& node) {
  bool isShift = node.is("aten::add.Tensor") || node.is("aten::sub.Tensor");
  if (!isShift && !node.is("aten::mul.Tensor") && !node.is("aten::div.Tensor")) return std::nullopt;
  Value* operand = node.input(0);
  Value* other = node.input(1);
  if (!operand || !other) return std::nullopt;
  if ((node.is("aten::mul.Tensor") || node.is("aten::add.Tensor")) && operand->constant) std::swap(operand, other);
  if (!other->constant || !isFloat(operand->type.dtype) || other->type.dtype != operand->type.dtype)
    return std::nullopt;
  return AffineTransform{.operand = operand, .constant = other, .isShift = isShift};
}

bool isLayerWithConstants(const Node& node) {
  if (!node.is("aten::convolution") && !node.is("ptec::linear")) return false;
  return node.input("weight")->constant && (!node.input("bias") || node.input("bias")->constant);
}

bool isModestShift(const Constant& shift) { return std::abs(extremeOf(shift)) <= 64; }

bool isModestFactor(const Constant& factor) {
  double largest = std::abs(extremeOf(factor));
  return largest == 0 || (largest >= 0x1p-20 && largest <= 0x1p20);
}

std::vector<Node*> transformsToKeep(const Graph& graph) {
  std::vector<Node*> kept;
  std::unordered_map<const Value*, Chain> chains;
  std::map<const Node*, bool> coarseLayers;
  auto hasCoarseWeight = [&](const Node* layer) {
    auto [known, isNew] = coarseLayers.try_emplace(layer);
    if (isNew) known->second = isCoarse(*layer->input("weight")->constant);
    return known->second;
  };
  for (Node* node : graph.nodes) {
    if (isLayerWithConstants(*node)) chains[node->result()] = {.layer = node};
    std::optional<AffineTransform> transform = AffineTransform::of(*node);
    if (!transform && !node->is("aten::view_copy") && !node->is("aten::permute_copy")) continue;
    auto before = chains.find(transform ? transform->operand : node->input());
    if (before == chains.end()) continue;
    Chain chain = before->second;
    if (transform) {
      const Constant& constant = *transform->constant->constant;
      if (!keepsExact(*node, constant) && hasCoarseWeight(chain.layer)) kept.push_back(node);
      if (transform->isShift) chain.offsets.push_back({.first = node});
      double extreme = extremeOf(constant);
      for (Offset& offset : chain.offsets) {
        offset.follow(*node, extreme);
        if (offset.cancels()) kept.push_back(offset.first);
      }
    }
    chains[node->result()] = std::move(chain);
  }
  return kept;
}

}  // namespace ptec
