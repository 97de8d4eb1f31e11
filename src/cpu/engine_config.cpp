#include "cpu/engine_config.h"

#ifndef __wasm__
#include <cpuinfo.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "ptec/support/error.h"
#include "ptec/support/text.h"

namespace ptec::cpu {

namespace {

constexpr OwnLayers kNoLayers{.plainFloats = false, .otherFloats = false, .int8 = false, .int4 = false};

std::vector<EngineConfig> ownConfigs() {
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
  // XNNPACK has assembly for each kind of core, so it keeps the layers at which ours are not clearly ahead.
  bool hasDots = cpuinfo_initialize() && cpuinfo_has_arm_neon_dot();
  bool hasMatrices = hasDots && cpuinfo_has_arm_i8mm();
  configs.push_back({.name = "neon",
                     .kernels = &kBaselineKernels,
                     .integers = hasMatrices ? &kNeonMatrixIntegerKernels : &kBaselineIntegerKernels,
                     .own = {.plainFloats = false, .int8 = hasMatrices, .int4 = false}});
  if (hasMatrices) configs.push_back({"neon-i8mm", &kBaselineKernels, &kNeonMatrixIntegerKernels});
  if (hasDots) configs.push_back({"neon-dot", &kBaselineKernels, &kNeonDotIntegerKernels});
#endif
  configs.push_back({"baseline", &kBaselineKernels, &kBaselineIntegerKernels});
  return configs;
}

}  // namespace

std::vector<EngineConfig> supportedConfigs() {
  std::vector<EngineConfig> configs = ownConfigs();
  EngineConfig library{"xnnpack", &kBaselineKernels, &kBaselineIntegerKernels, kNoLayers};
#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(__wasm__)
  // Our products are tuned for no other processor, and the library's are.
  configs.insert(configs.begin(), library);
#endif
  configs.push_back(library);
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
