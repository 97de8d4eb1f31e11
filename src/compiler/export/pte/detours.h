// Calls that a stock kernel would compute inaccurately, written as several that it computes well. The metadata keeps
// the direct call, which ptec's runtime makes instead.
#pragma once

#include "compiler/export/pte/assembler.h"

namespace ptec::emit {

/// Emits the call of `node`'s kernel. `args` has its arguments, then its out tensors, then its return value.
void callKernel(Assembler& code, const Node& node, const Indices& args);

}  // namespace ptec::emit
