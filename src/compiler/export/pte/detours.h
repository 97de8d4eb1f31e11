// Calls that a stock kernel would refuse or compute inaccurately, written as several that it computes well. The
// metadata keeps the direct call, which ptec's runtime makes instead.
#pragma once

#include "compiler/export/pte/instruction_builder.h"

namespace ptec::pte_writer {

/// Emits the call of `node`'s kernel. `args` has its arguments, then its out tensors, then its return value.
void callKernel(InstructionBuilder& code, const Node& node, const Indices& args);
/// Emits `index_put_`, for a node that has one vector of indices. `args` has its arguments, then its return value.
void putInPlace(InstructionBuilder& code, const Node& node, const Indices& args);

}  // namespace ptec::pte_writer
