#include "backends/cuda/target/target.h"

#include "backends/cuda/format.h"
#include "compiler/codegen/generator.h"
#include "drivers/nvrtc.h"

namespace ptec {
namespace {

using codegen::Dialect;

class CudaTarget final : public Target {
 public:
  explicit CudaTarget(CudaOptions options) : options_(std::move(options)) {}

  std::string_view id() const override { return kCudaBackendId; }
  CompileOptions options() const override {
    return {{"precision", options_.precision}, {"arch", join(options_.architectures, ",")}};
  }
  bool needsEverySymbol() const override { return true; }
  Refusal refuses(const Node& node) const override { return codegen::refuses(node, Dialect::Cuda); }

  CompiledPartition compile(const Graph& partition) const override {
    codegen::Generated generated = codegen::generate(partition, options_.precision == "fp16" ? DType::F16 : DType::F32);
    codegen::KernelPlan& plan = generated.plan;
    plan.prelude = codegen::preludeOf(Dialect::Cuda);
    plan.allowsTf32 = options_.precision == "tf32";
    if constexpr (kHasDrivers) {
      for (int architecture : options_.architectures)
        plan.binaries[architecture] = cuda::compile(plan.source(), architecture);
    }
    return generated.compiled();
  }

 private:
  CudaOptions options_;
};

}  // namespace

void CudaOptions::set(std::string_view name, std::string_view value) {
  if (name == "precision") {
    require(value == "fp32" || value == "tf32" || value == "fp16", Code::Usage,
            "--cuda-precision takes fp32, tf32 or fp16, not `{}`", value);
    precision = value;
    return;
  }
  require(name == "arch", Code::Usage, "CUDA has no option `{}`", name);
  require(kHasDrivers, Code::Unsupported,
          "--cuda-arch needs NVRTC, which WebAssembly cannot load; leave it out, and the kernels are compiled at load");
  for (std::string_view word : split(value, ",")) {
    int64_t number = 0;
    require(parseNumber(word.substr(word.starts_with("sm_") ? 3 : 0), number) && number >= 10 && number < 1000,
            Code::Usage, "--cuda-arch takes architectures such as sm_80,sm_90, not `{}`", value);
    architectures.push_back(static_cast<int>(number));
  }
}

std::unique_ptr<Target> cudaTarget(CudaOptions options) { return std::make_unique<CudaTarget>(std::move(options)); }

}  // namespace ptec
