// Exact copies of graphs: no call is expanded or folded, and no type is inferred again.
#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// What each size in a type or an argument becomes.
using SizeMap = FunctionRef<Sym(const Sym&)>;

/// Appends the nodes of `source`, reading `inputs` in place of its own, and gives its outputs.
Values copyNodes(const Graph& source, Graph& into, const Values& inputs, SizeMap sizeOf);
/// A copy of `source` for the method that `relative` belongs to.
std::unique_ptr<Graph> copyGraph(const Graph& source, const Graph& relative, SizeMap sizeOf);
Method copyMethod(const Method& source);

}  // namespace ptec
