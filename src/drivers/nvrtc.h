// Compiles generated kernels to a GPU's machine code with NVRTC, which needs neither a GPU nor NVIDIA's driver.
// These are defined only if `kHasDrivers`.
#pragma once

#include "drivers/shared_library.h"

namespace ptec::cuda {

/// `architecture` is 90 for sm_90.
std::string compile(const std::string& source, int architecture);
/// The same, kept in `$PTEC_CUDA_CACHE`, or else in ptec/cuda under the user's cache folder.
std::string compileOnce(const std::string& source, int architecture);

}  // namespace ptec::cuda
