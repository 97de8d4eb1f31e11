// Which instruction set the engine uses, and how much it leaves to the operator library.
#pragma once

#include <string_view>
#include <vector>

#include "cpu/kernels/integer_kernels.h"

namespace ptec::cpu {

/// The layers that run on our kernels. The library runs the others, except where its sums would be too long.
struct OwnLayers {
  /// Convolutions and fully connected layers in plain float32.
  bool plainFloats = true;
  /// Those for which we have a shorter way or need less memory: Winograd's algorithm, attention and narrow weights.
  bool otherFloats = true;
  bool int8 = true, int4 = true;
};

struct EngineConfig {
  /// What the environment variable PTEC_INSTRUCTION_SET calls it.
  std::string_view name;
  const VectorKernels* kernels;
  const IntegerKernels* integers;
  OwnLayers own;
};

/// Those that this processor can run, the fastest first. The last, "xnnpack", leaves all that it can to the library.
std::vector<EngineConfig> supportedConfigs();
/// The one that PTEC_INSTRUCTION_SET names, or else the fastest.
EngineConfig chosenConfig();

}  // namespace ptec::cpu
