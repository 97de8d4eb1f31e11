#pragma once

#include "ptec/ops/op.h"

namespace ptec::cpu {

/// Portable kernels that the engine can do faster, under their own names.
const OpTable& fasterKernels();

}  // namespace ptec::cpu
