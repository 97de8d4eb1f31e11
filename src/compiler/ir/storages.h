// Which tensors of a graph share memory in PyTorch, and which of that memory is written.
#pragma once

#include <unordered_set>

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// The tensor of which `value` is a view, or null.
const Value* baseOf(const Value* value);

class Storages {
 public:
  /// Knows the graph's bodies too.
  explicit Storages(const Graph& graph);
  /// An input also counts as written if an output gives its new value.
  explicit Storages(const Method& method);

  /// The tensor that owns the memory.
  const Value* rootOf(const Value* value) const;
  bool isWritten(const Value* root) const { return written_.contains(root); }

 private:
  std::unordered_map<const Value*, const Value*> roots_;
  std::unordered_set<const Value*> written_;
};

}  // namespace ptec
