// Generated kernels to a GPU's machine code, through NVRTC. It needs neither a GPU nor a driver.
#pragma once

#include <string>

namespace ptec::cuda {

/// `architecture` is 90 for sm_90.
std::string compile(const std::string& source, int architecture);
/// The same, kept in `$PTEC_CUDA_CACHE`, or else in ptec/cuda under the user's cache folder.
std::string compileOnce(const std::string& source, int architecture);

}  // namespace ptec::cuda
