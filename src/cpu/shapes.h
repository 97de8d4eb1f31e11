#pragma once

#include "cpu/subgraph.h"

namespace ptec::cpu {

/// Gives each operation's results their sizes, from those of the inputs and constants in `tensors`. Kernels trust the
/// shapes that they are given, so this refuses any that do not fit an operation.
void inferSizes(const Subgraph& graph, std::span<Tensor> tensors);

}  // namespace ptec::cpu
