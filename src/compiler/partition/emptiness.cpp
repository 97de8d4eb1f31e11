#include "compiler/partition/emptiness.h"

namespace ptec {
namespace {

bool vanishesWith(const Sym& size, const Atom& zero) {
  if (zero.range.min != 0) return false;
  auto setToZero = [&](const Atom& symbol) {
    return symbol.text == zero.text ? Sym(0) : Sym::symbol(symbol.text, symbol.range);
  };
  try {
    return size.substitute(setToZero) == 0;
  } catch (const Error&) {
    return false;  // It divides by that symbol.
  }
}

/// Prefers symbols to the size itself, so that `n`, `4*n` and `(n + 1) / 2` are seen to vanish together.
VanishingSizes causesOfVanishing(const Sym& size) {
  VanishingSizes symbols;
  size.forEachSymbol([&](const Atom& symbol) {
    if (vanishesWith(size, symbol)) symbols.emplace(symbol.text, Sym::symbol(symbol.text, symbol.range));
  });
  Sym otherwise = size.substitute([&](const Atom& symbol) {
    int64_t min = symbols.contains(symbol.text) ? 1 : symbol.range.min;
    return Sym::symbol(symbol.text, {min, std::max(min, symbol.range.max)});
  });
  if (otherwise.range().min >= 1) return symbols;
  return {{toString(size), size}};
}

/// Whether one of `sizes` vanishes whenever `size` does.
bool covers(const VanishingSizes& sizes, const Sym& size) {
  return std::ranges::any_of(sizes, [&](const auto& each) { return alwaysAtMost(each.second, size); });
}

/// With `n` among them, `n + past` tells nothing more.
VanishingSizes withoutRedundant(VanishingSizes sizes) {
  VanishingSizes needed;
  while (!sizes.empty()) {
    auto next = sizes.extract(sizes.begin());
    if (!covers(needed, next.mapped()) && !covers(sizes, next.mapped())) needed.insert(std::move(next));
  }
  return needed;
}

struct EmptinessGroup {
  /// Whether this group is empty whenever `other` is.
  bool follows(const EmptinessGroup& other) const {
    return std::ranges::all_of(other.sizes, [&](const auto& each) { return covers(sizes, each.second); });
  }

  VanishingSizes sizes;
  std::vector<Node*> nodes;
};

}  // namespace

VanishingSizes vanishingSizes(const Type& type) {
  VanishingSizes sizes;
  for (const Sym& size : type.shape) {
    if (size.range().min < 1) sizes.merge(causesOfVanishing(size));
  }
  return withoutRedundant(std::move(sizes));
}

Refusal refusesEmptiness(const Node& node) {
  VanishingSizes ofInputs;
  node.forEachInput([&](const Value* input) { ofInputs.merge(vanishingSizes(input->type)); });
  ofInputs = withoutRedundant(std::move(ofInputs));
  auto followsInputs = [&](const Value* result) {
    return result->type.numel() != 0 && vanishingSizes(result->type) == ofInputs;
  };
  return std::ranges::all_of(node.results, followsInputs) ? "" : "one of its tensors may be empty when another is not";
}

std::vector<std::vector<Node*>> groupByEmptiness(std::span<Node* const> nodes) {
  std::vector<EmptinessGroup> groups;
  for (Node* node : nodes) {
    VanishingSizes sizes = vanishingSizes(node->result()->type);
    auto found = std::ranges::find(groups, sizes, &EmptinessGroup::sizes);
    if (found == groups.end()) found = groups.insert(found, {std::move(sizes)});
    found->nodes.push_back(node);
  }
  // A group follows each that it reads, and all that those follow.
  std::multimap<int64_t, const EmptinessGroup*> byDepth;
  for (const EmptinessGroup& group : groups)
    byDepth.emplace(std::ranges::count_if(groups, [&](const auto& other) { return group.follows(other); }), &group);
  std::vector<std::vector<Node*>> ordered;
  ordered.reserve(groups.size());
  for (const auto& [depth, group] : byDepth) ordered.push_back(group->nodes);
  return ordered;
}

}  // namespace ptec
