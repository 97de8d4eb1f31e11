// CUDA kernels, compiled by the host's compiler and run thread by thread.
#pragma once

#include <map>
#include <string>

namespace cuda_host {

/// What every kernel takes by value.
struct Parameter {
  void* pointers[32];
  int sizes[16];
  int* status;
};

using Kernel = void (*)(Parameter);

void demandRealNvrtcCompiles(const std::string& source, int architecture);

/// By name, once the real NVRTC has compiled them for sm_80 and sm_90. A kernel that this process has compiled before
/// is not compiled again.
std::map<std::string, Kernel> compileKernels(const std::string& source);

/// The threads of a block take turns on stacks of their own, and meet at shuffles and barriers as on a GPU.
void runGrid(Kernel kernel, const Parameter& parameter, unsigned blocks, unsigned threads);

/// What this NVRTC puts before the source, to make its "machine code".
inline std::string markOf(int architecture) { return "// host binary for sm_" + std::to_string(architecture) + "\n"; }

}  // namespace cuda_host
