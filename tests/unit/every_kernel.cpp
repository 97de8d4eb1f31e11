#include "every_kernel.h"

#include <cmath>
#include <filesystem>
#include <fstream>

#include "backends/xnnpack/delegate/backend.h"
#include "cpu/engine_config.h"
#include "program_builder.h"
#include "ptec/support/npy.h"
#include "testing.h"

namespace ptec {
namespace cpu {
extern const IntegerKernels kPortableIntegerKernels;
}

namespace {

/// Those that run every layer on our kernels, the portable ones first.
std::vector<cpu::EngineConfig> ownConfigs() {
  std::vector<cpu::EngineConfig> configs{{"portable", &cpu::kBaselineKernels, &cpu::kPortableIntegerKernels}};
  for (const cpu::EngineConfig& config : cpu::supportedConfigs()) {
    if (config.own.plainFloats) configs.push_back(config);
  }
  return configs;
}

/// The first element that is off, or nothing.
std::string firstStray(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.sizes != expected.sizes) return format("the sizes {}, not {}", actual.sizes, expected.sizes);
  std::vector<float> got = floatsOf(actual), wanted = floatsOf(expected);
  double largest = 0;
  for (float x : wanted) largest = std::isfinite(x) ? std::max<double>(largest, std::abs(x)) : largest;
  for (size_t i = 0; i < got.size(); ++i) {
    bool isSame = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    bool isNear = std::abs(double{got[i]} - wanted[i]) <= tolerance * largest;
    if (!isSame && !isNear) return format("element {} is {}, not {}", i, got[i], wanted[i]);
  }
  return "";
}

void writeFile(const std::filesystem::path& path, Bytes bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << textOf(bytes);
}

void writeTensor(const std::filesystem::path& path, const OwnedTensor& tensor) {
  MemorySink sink;
  writeNpy(tensor.view(), sink);
  writeFile(path, sink.bytes());
}

void saveTrial(const KernelTrial& trial, const std::vector<OwnedTensor>& portable) {
  static int count = 0;
  const char* parent = std::getenv("PTEC_KERNEL_TRIALS");
  if (!parent) return;
  std::filesystem::path folder = std::filesystem::path(parent) / format("trial_{}", count++);
  writeFile(folder / "program.pte", trial.program->readAll().bytes());
  writeFile(folder / "tolerance", bytesOf(format("{}", trial.isExactAcrossKernels ? 0 : trial.tolerance)));
  for (size_t call = 0; call < trial.calls.size(); ++call) {
    std::filesystem::path place = folder / format("call_{}", call);
    for (size_t i = 0; i < trial.calls[call].size(); ++i)
      writeTensor(place / format("input_{}.npy", i), trial.calls[call][i]);
    writeTensor(place / "expected_0.npy", (trial.isExactAcrossKernels ? portable : trial.expected)[call]);
  }
}

}  // namespace

void checkOnEveryKernel(const KernelTrial& trial) {
  std::vector<OwnedTensor> portable;
  StepNames observed;
  for (const cpu::EngineConfig& config : ownConfigs()) {
    for (int threads : {1, 3}) {
      Session session(trial.program, {.threads = threads}, std::array{xnnpackBackend(config)});
      for (size_t call = 0; call < trial.calls.size(); ++call) {
        INFO(format("{} with {} threads, call {}", config.name, threads, call));
        Tensor actual = session.run("forward", viewsOf(trial.calls[call]), &observed)[0];
        CHECK(firstStray(actual, trial.expected[call].view(), trial.tolerance) == "");
        if (portable.size() == call) portable.push_back(OwnedTensor::copyOf(actual));
        if (trial.isExactAcrossKernels) CHECK(firstStray(actual, portable[call].view(), 0) == "");
      }
    }
  }
  INFO(join(observed.names));
  CHECK(std::ranges::count(observed.names, trial.step) > 0);
  saveTrial(trial, portable);
}

}  // namespace ptec
