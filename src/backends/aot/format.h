// What the two halves of the ahead-of-time backend share: the id, the blob, which is a serialized plan of kernels,
// and the format of a compiled library.
//
// A library's file holds machine code, padding, a .pte and a trailer. The trailer is a JSON object, its length in
// 64 bits, and `kTrailerMark`. The .pte is appended, not linked in, because a linker is slow with weights and cannot
// take more than 2 GB of them.
#pragma once

#include "runtime/kernel_plan/kernel_plan.h"
#include "support/checked.h"

namespace ptec::aot {

constexpr std::string_view kBackendId = "ptec.CompiledKernels";

/// Computes the rows from `begin` up to `end`.
using CompiledKernel = void (*)(const codegen::Arguments&, int begin, int end);
/// The function that a library exports under `kFinderName`. It gives null for a kernel that is not there.
using KernelFinder = CompiledKernel (*)(const char* name);
constexpr const char* kFinderName = "ptecKernelNamed";

constexpr std::string_view kTrailerMark = "ptecAOT1";

/// How a method's inputs and outputs nest, as PyTorch's tree specifications.
struct CallSpec {
  std::string inputs, outputs;
};

/// The bytes between a library's code and its program, which put the program at the start of a page.
inline uint64_t paddingAfter(uint64_t codeBytes) { return alignUp(codeBytes, 4096) - codeBytes; }

}  // namespace ptec::aot
