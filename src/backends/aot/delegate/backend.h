// Runs generated kernels that a C++ compiler has built into a shared library.
#pragma once

#include "backends/aot/format.h"
#include "ptec/runtime/delegate.h"

namespace ptec::aot {

Backend backend(KernelFinder findKernel);

}  // namespace ptec::aot
