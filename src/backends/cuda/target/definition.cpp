#include "backends/definition.h"

#include "backends/cuda/target/target.h"
#include "backends/xnnpack/target/target.h"
#include "drivers/nvrtc.h"

namespace ptec {
namespace {

void addArchitectures(std::string_view list, CudaOptions& settings) {
  require(kHasDrivers, Code::Unsupported,
          "--cuda-arch needs NVRTC, which WebAssembly cannot load; leave it out, and the kernels are compiled at load");
  for (std::string_view word : split(list, ",")) {
    if (word.starts_with("sm_")) word.remove_prefix(3);
    int64_t number = 0;
    require(parseNumber(word, number) && number >= 10 && number < 1000, Code::Usage,
            "--cuda-arch takes architectures such as sm_80,sm_90, not `{}`", list);
    settings.architectures.push_back(static_cast<int>(number));
  }
}

Options optionsOf(CudaOptions& settings) {
  return {
      {.name = "arch",
       .field = OptionField::each<std::string>([&](const std::string& list) { addArchitectures(list, settings); }),
       .placeholder = "LIST",
       .isNativeOnly = true,
       .help = "compile now for these GPUs, such as sm_80,sm_90, instead of at load"},
      {.name = "precision",
       .field = &settings.precision,
       .placeholder = "NAME",
       .choices = {"fp32", "tf32", "fp16"},
       .help = "what products and convolutions round their operands to (default: fp32)"},
  };
}

}  // namespace

BackendDefinition cudaDefinition() {
  auto settings = std::make_shared<CudaOptions>();
  return {.name = "cuda",
          .summary = "generated kernels, cuBLAS and cuDNN, and XNNPACK for the rest",
          .device = "an NVIDIA GPU",
          .options = optionsOf(*settings),
          .makeTarget = [settings] { return cudaTarget(*settings); },
          .fixedTargets = {&xnnpackTarget()}};
}

}  // namespace ptec
