// What a test can see and set. `dlsym(library, "cudaHostControls")` gives the one instance.
#pragma once

#include <cstdint>

namespace cuda_host {

struct Controls {
  bool hasDevice = true;
  uint64_t memoryBytes = uint64_t{16} << 30;
  /// The call with this number, counting from 1, does nothing and fails. Calls that free something are not counted.
  int64_t failingCall = 0;

  int64_t calls = 0, liveObjects = 0, compilations = 0, launches = 0, graphLaunches = 0, brokenRules = 0;
  /// Whether the last product, and the last convolution, were allowed to round float32 to TensorFloat-32.
  bool productMayRound = false, convolutionMayRound = false;
};

}  // namespace cuda_host
