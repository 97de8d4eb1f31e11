// Runs generated kernels that a C++ compiler has built into a shared library.
#pragma once

#include "runtime/delegate.h"
#include "runtime/kernel_plan/kernel_plan.h"

namespace ptec::aot {

constexpr std::string_view kBackendId = "ptec.CompiledKernels";

/// Computes the rows from `begin` up to `end`.
using CompiledKernel = void (*)(const codegen::Arguments&, int begin, int end);
/// The function that a library exports under `kFinderName`. It gives null for a kernel that is not there.
using KernelFinder = CompiledKernel (*)(const char* name);
constexpr const char* kFinderName = "ptecKernelNamed";

Backend backend(KernelFinder findKernel);

}  // namespace ptec::aot
