#include "cpu/engine_config.h"

#ifndef __wasm__
#include <cpuinfo.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "ptec/support/error.h"
#include "ptec/support/text.h"

namespace ptec::cpu {

std::vector<EngineConfig> supportedConfigs() {
  std::vector<EngineConfig> configs;
#if defined(__x86_64__)
  if (cpuinfo_initialize() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c()) {
    bool hasAvx512 = cpuinfo_has_x86_avx512f();
    if (hasAvx512 && cpuinfo_has_x86_avx512bw() && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_avx512vnni())
      configs.push_back({"avx512-vnni", &kAvx512Kernels, &kAvx512VnniIntegerKernels});
    if (hasAvx512) configs.push_back({"avx512", &kAvx512Kernels, &kAvx2IntegerKernels});
    if (cpuinfo_has_x86_avxvnni()) configs.push_back({"avx-vnni", &kAvx2Kernels, &kAvxVnniIntegerKernels});
    configs.push_back({"avx2", &kAvx2Kernels, &kAvx2IntegerKernels});
  }
#elif defined(__aarch64__)
  if (cpuinfo_initialize() && cpuinfo_has_arm_neon_dot()) {
    if (cpuinfo_has_arm_i8mm()) configs.push_back({"neon-i8mm", &kBaselineKernels, &kNeonMatrixIntegerKernels});
    configs.push_back({"neon-dot", &kBaselineKernels, &kNeonDotIntegerKernels});
  }
#endif
  configs.push_back({"baseline", &kBaselineKernels, &kBaselineIntegerKernels});
  configs.push_back({.name = "xnnpack",
                     .kernels = &kBaselineKernels,
                     .integers = &kBaselineIntegerKernels,
                     .hasOwnProducts = false,
                     .hasOwnIntegerLayers = false});
  return configs;
}

EngineConfig chosenConfig() {
  std::vector<EngineConfig> configs = supportedConfigs();
#ifdef __wasm__
  const char* name = nullptr;  // A module has one instruction set, and no environment.
#else
  const char* name = std::getenv("PTEC_INSTRUCTION_SET");
#endif
  if (!name || *name == 0) return configs.front();
  auto found = std::ranges::find(configs, name, &EngineConfig::name);
  require(found != configs.end(), Code::Usage, "PTEC_INSTRUCTION_SET is `{}`; unset it, or choose among {}", name,
          join(configs, ", ", [](const EngineConfig& config) { return config.name; }));
  return *found;
}

}  // namespace ptec::cpu
