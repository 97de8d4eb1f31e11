#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec::nnapi {

/// A copy of `partition` in which each varying size of an input is a symbol, and every other size follows from those.
/// The method's own symbols will not do: a delegate sees only its inputs, whose sizes may be `n * m` or `n / 2`.
std::unique_ptr<Graph> withOwnSizes(const Graph& partition);

}  // namespace ptec::nnapi
