#include "compiler/quantize/boosts.h"

#include <cmath>

#include "compiler/ir/quantized.h"

namespace ptec {
namespace {

/// The gain that a norm gave each element of the last dim of `value`, or null.
const Constant* gainsOf(const Value* value) {
  Sym width = value->type.size(-1);
  auto keepsRows = [&](const Node& node) {
    bool mayMixColumns = node.is("aten::permute_copy") || node.is("aten::max_pool2d");
    return keepsValues(node) && !mayMixColumns && node.input()->type.rank() > 0 && node.input()->type.size(-1) == width;
  };
  while (value->producer && keepsRows(*value->producer)) value = value->producer->input();
  const Node* norm = value->producer;
  if (!norm || value != norm->result(0)) return nullptr;
  auto asGains = [&](const Value* factor) -> const Constant* {
    bool fits = factor && factor->type.dtype == DType::F32 && factor->type.shape == Shape{width};
    return fits ? factor->constant.get() : nullptr;
  };
  if (norm->is("aten::native_layer_norm")) return asGains(norm->input("weight"));
  if (!norm->is("aten::mul.Tensor")) return nullptr;
  return asGains(norm->input(0)) ? asGains(norm->input(0)) : asGains(norm->input(1));
}

/// How many times the usual gain each is, but at least 1. Empty if none stands out.
std::vector<float> excessesOf(const Constant& constant) {
  constexpr float kLeast = 1.5F, kMost = 16;
  OwnedTensor tensor = constant.load();
  std::vector<float> gains(tensor.view().as<float>(), tensor.view().as<float>() + tensor.view().numel());
  if (!std::ranges::all_of(gains, [](float gain) { return std::isfinite(gain); })) return {};
  for (float& gain : gains) gain = std::abs(gain);
  std::vector<float> sorted = gains;
  std::ranges::sort(sorted);
  float median = sorted[sorted.size() / 2];
  if (median == 0 || sorted.back() < kLeast * median) return {};
  for (float& gain : gains) gain = std::clamp(gain / median, 1.0F, kMost);
  return gains;
}

}  // namespace

Boosts::Boosts(const Graph& graph, const Selection& selection) {
  graph.forEachNode([&](const Node& node) {
    bool isHead = selection.isHead(node) && selection.hasNarrowWeight(node);
    const Constant* gains = isHead || selection.hasInt4Weight(node) ? gainsOf(node.input()) : nullptr;
    if (!gains) return;
    std::vector<float> boosts = excessesOf(*gains);
    // A whole row of int8 weights has one scale, which a boosted weight must not set.
    for (float& boost : boosts) boost = isHead ? std::sqrt(boost) : boost;
    byWeight_.try_emplace(node.input("weight")->constant->identity(), std::move(boosts));
  });
}

std::vector<float> Boosts::of(const Node& layer) const {
  auto found = byWeight_.find(layer.input("weight")->constant->identity());
  return found == byWeight_.end() ? std::vector<float>() : found->second;
}

}  // namespace ptec
