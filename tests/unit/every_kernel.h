// Runs one program on the kernels of every instruction set.
#pragma once

#include "running.h"

namespace ptec {

struct KernelTrial {
  SourcePtr program;
  Calls calls;
  /// For each call, its one output.
  std::vector<OwnedTensor> expected;
  /// As a share of the largest finite magnitude that is expected.
  double tolerance = 0;
  /// Whether every instruction set has to give the very bits that the portable kernels give.
  bool isExactAcrossKernels = false;
  /// A step that has to run.
  std::string step;
};

/// Checks `trial` on the portable kernels and on each instruction set of this processor, with one thread and with
/// three. If PTEC_KERNEL_TRIALS names a folder, it is also saved there, for the tests of WebAssembly.
void checkOnEveryKernel(const KernelTrial& trial);

}  // namespace ptec
