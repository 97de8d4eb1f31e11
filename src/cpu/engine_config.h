// Which instruction set the engine uses, and how much it leaves to the operator library.
#pragma once

#include <string_view>
#include <vector>

#include "cpu/kernels/integer_kernels.h"

namespace ptec::cpu {

struct EngineConfig {
  /// What the environment variable PTEC_INSTRUCTION_SET calls it.
  std::string_view name;
  const VectorKernels* kernels;
  const IntegerKernels* integers;
  /// If not, the library runs convolutions, matrix products and attention, except where its sums would be too long.
  bool hasOwnProducts = true;
  /// If not, the library runs the quantized layers.
  bool hasOwnIntegerLayers = true;
};

/// Those that this processor can run, the fastest first. The last, "xnnpack", leaves all that it can to the library.
std::vector<EngineConfig> supportedConfigs();
/// The one that PTEC_INSTRUCTION_SET names, or else the fastest.
EngineConfig chosenConfig();

}  // namespace ptec::cpu
