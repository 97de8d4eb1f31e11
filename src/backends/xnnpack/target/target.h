#pragma once

#include "ptec/compiler/partition/target.h"

namespace ptec {

/// Lowers float32 operators to the blobs of ExecuTorch's XnnpackBackend.
const Target& xnnpackTarget();

}  // namespace ptec
