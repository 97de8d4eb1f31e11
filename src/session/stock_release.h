// Which releases of ExecuTorch run a program.
#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

struct StockRelease {
  /// "ExecuTorch 1.1 or later (for aten::grid_sampler_2d.out)"
  std::string describe() const;

  /// "1.1"
  std::string_view version;
  /// What the release before it lacks; empty for the oldest one that ptec writes for.
  std::vector<std::string> causes;
  /// Whether it must be built with the `llama::` operators, as its packages for language models are.
  bool needsLlmKernels = false;
};

/// The oldest release that has these kernels and all that is inside these delegates, if any release has.
StockRelease oldestStockRelease(std::span<const std::string> kernels, std::span<const DelegatePlan> delegates);

}  // namespace ptec
