#include <nvrtc.h>

#include <cstring>

#include "device.h"
#include "kernels.h"

using namespace cuda_host;

namespace {

struct Program {
  std::string source, binary;
};

nvrtcResult call(const char* name, const std::function<void()>& body) {
  return static_cast<nvrtcResult>(enter(name, NVRTC_ERROR_INVALID_INPUT, Needs::Nothing, body));
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "NVRTC_ERROR_INVALID_INPUT"; }

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return call(__func__, [&] { *major = *minor = 0; });
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* /*name*/, int numHeaders,
                               const char* const* /*headers*/, const char* const* /*includeNames*/) {
  return call(__func__, [&] {
    demand(numHeaders == 0, "the host takes no headers");
    give(prog, Program{src});
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  return static_cast<nvrtcResult>(
      leave(__func__, NVRTC_ERROR_INVALID_INPUT, Needs::Nothing, [&] { destroy<Program>(*prog); }));
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options) {
  return call(__func__, [&] {
    constexpr std::string_view kTarget = "--gpu-architecture=sm_";
    auto& program = as<Program>(prog);
    for (int i = 0; i < numOptions; ++i) {
      if (std::string_view(options[i]).starts_with(kTarget))
        program.binary = markOf(std::stoi(options[i] + kTarget.size())) + program.source;
    }
    demand(!program.binary.empty(), "only a real architecture gives a CUBIN");
    ++cudaHostControls.compilations;
  });
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  return call(__func__, [&] { *cubinSizeRet = as<Program>(prog).binary.size() + 1; });
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  return call(__func__,
              [&] { std::memcpy(cubin, as<Program>(prog).binary.c_str(), as<Program>(prog).binary.size() + 1); });
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram /*prog*/, size_t* logSizeRet) {
  return call(__func__, [&] { *logSizeRet = 1; });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram /*prog*/, char* log) {
  return call(__func__, [&] { *log = 0; });
}
