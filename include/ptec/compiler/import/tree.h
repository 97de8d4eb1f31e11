// Nested inputs and outputs: tuples, lists and dicts, held as their shape and their leaves in order.
#pragma once

#include <algorithm>
#include <span>

#include "ptec/support/error.h"

namespace ptec {

struct TreeSpec {
  enum class Kind : uint8_t { Leaf, Tuple, List, Dict };

  /// Reads one of PyTorch's tree specifications. A container of any other class counts as a tuple.
  static TreeSpec parse(std::string_view text);
  /// Writes one.
  std::string text() const;
  /// As PyTorch nests the arguments of a call that has no keywords.
  static TreeSpec ofArguments(std::vector<TreeSpec> positional);

  size_t leafCount() const;
  /// "batch.ids", "batch.scales.0" and so on.
  std::vector<std::string> leafNames(const std::string& root) const;
  /// As the .pt2 reader names them: "output", "output.0", or a dict's keys.
  std::vector<std::string> outputNames() const { return leafNames(kind == Kind::Dict ? "" : "output"); }
  friend bool operator==(const TreeSpec&, const TreeSpec&) = default;

  Kind kind = Kind::Leaf;
  std::vector<TreeSpec> children;
  /// A dict's, one for each child.
  std::vector<std::string> keys;
};

template <class T>
struct Tree {
  Tree(T leaf) : leaves{std::move(leaf)} {}
  Tree(TreeSpec spec, std::vector<T> leaves) : spec(std::move(spec)), leaves(std::move(leaves)) {}

  static Tree tuple(const std::vector<Tree>& items) { return sequence(TreeSpec::Kind::Tuple, items); }
  static Tree list(const std::vector<Tree>& items) { return sequence(TreeSpec::Kind::List, items); }
  static Tree dict(const std::vector<std::pair<std::string, Tree>>& entries) {
    Tree tree({TreeSpec::Kind::Dict}, {});
    for (const auto& [key, item] : entries) {
      require(std::ranges::count(tree.spec.keys, key) == 0, Code::Usage, "a dict has the key `{}` twice", key);
      tree.spec.keys.push_back(key);
      tree.append(item);
    }
    return tree;
  }

  const T& leaf() const {
    require(spec.kind == TreeSpec::Kind::Leaf, Code::Usage, "this is a container, not one tensor; index it");
    return leaves[0];
  }
  Tree operator[](size_t position) const {
    require(position < spec.children.size(), Code::Usage, "there is no item {} among {}", position,
            spec.children.size());
    auto first = leaves.begin();
    for (size_t i = 0; i < position; ++i) std::advance(first, spec.children[i].leafCount());
    const TreeSpec& child = spec.children[position];
    return {child, std::vector<T>(first, first + static_cast<ptrdiff_t>(child.leafCount()))};
  }
  Tree operator[](std::string_view key) const {
    auto found = std::ranges::find(spec.keys, key);
    require(found != spec.keys.end(), Code::Usage, "there is no key `{}`; the keys are ({})", key, join(spec.keys));
    return (*this)[found - spec.keys.begin()];
  }

  TreeSpec spec;
  std::vector<T> leaves;

 private:
  static Tree sequence(TreeSpec::Kind kind, const std::vector<Tree>& items) {
    Tree tree({kind}, {});
    for (const Tree& item : items) tree.append(item);
    return tree;
  }
  void append(const Tree& item) {
    spec.children.push_back(item.spec);
    leaves.insert(leaves.end(), item.leaves.begin(), item.leaves.end());
  }
};

/// The nesting that `text` gives to `leafCount` tensors. If it has other leaves too, such as None, or if there is
/// no text, one tensor stands alone and several are a tuple.
TreeSpec nestingOfOutputs(std::string_view text, size_t leafCount);

}  // namespace ptec
