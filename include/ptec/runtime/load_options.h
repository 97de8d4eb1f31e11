// How a program is loaded and run.
#pragma once

#include <atomic>

#include "ptec/ops/op.h"

namespace ptec {

/// How a call that loops can be stopped. Both are checked at each backward jump.
struct LoopLimits {
  /// Any thread may set this flag; its owner clears it again.
  const std::atomic<bool>* cancelled = nullptr;
  uint64_t maxTurns = UINT64_MAX;
};

struct LoadOptions {
  /// Counts the caller's own.
  int threads = 1;
  /// .ptd files, for weights that are not in the program.
  std::vector<SourcePtr> data;
  /// For weights, arenas and delegates' workspaces together.
  uint64_t memoryLimit = sizeof(void*) == 4 ? 4'000'000'000 : 64'000'000'000;
  LoopLimits loops;
  /// A table with operators of your own must outlive the program.
  const OpTable* kernels = &kernelOps();
};

}  // namespace ptec
