// Explains a failure of one of the checks that support/checks.h describes.
#pragma once

#include "ptec/runtime/metadata.h"

namespace ptec {

/// If `error` comes from such a check, rewrites it to say what was assumed and which of `inputs` broke it.
void explainFailedCheck(Error& error, std::span<const Port> ports, std::span<const Tensor> inputs);

}  // namespace ptec
