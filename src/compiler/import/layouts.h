// `reshape`, `contiguous` and their like give a view or a copy, as the strides allow. An archive does not say which,
// but it records the strides of both tensors.
#pragma once

#include "compiler/import/symbols.h"
#include "ptec/compiler/ir/graph.h"

namespace ptec {

struct MemoryLayout {
  Shape sizes, strides;
};

/// Whether the elements lie end to end, in order.
bool isContiguous(const MemoryLayout& layout, const Symbols& symbols);
/// Whether the two differ at most in the strides of dims of size 1, which no element depends on.
bool isSameLayout(const MemoryLayout& a, const MemoryLayout& b);
/// Whether `result` has the elements of `base` in the same places. Nothing if the archive does not tell.
std::optional<bool> sharesMemory(const MemoryLayout& base, const MemoryLayout& result, const Symbols& symbols);

/// A call that was read as a copy because of its strides.
struct LayoutCopy {
  const Node* clone;
  MemoryLayout base, result;
};

/// Such a copy is a view in PyTorch when certain sizes are 1, which the exporter assumes away. Where a write would show
/// the difference, this adds a check of those sizes, or a refusal if the archive does not tell. `graph` must be whole.
void checkLayoutCopies(Graph& graph, std::span<const LayoutCopy> copies, const Symbols& symbols);

}  // namespace ptec
