// A program checks a condition by picking an index that is out of range when the condition is false.
#pragma once

#include "runtime/metadata.h"

namespace ptec {

/// If `error` comes from such a check, rewrites it to say what was assumed and which of `inputs` broke it.
void explainFailedCheck(Error& error, std::span<const Port> ports, std::span<const Tensor> inputs);

}  // namespace ptec
