#include "backends/cuda/delegate/backend.h"

#include "backends/cuda/delegate/partition.h"

namespace ptec {

Backend cudaBackend() {
  auto open = [](const LoadContext&) -> std::unique_ptr<DelegateLoader> {
    if constexpr (kReachesCuda) return cuda::openDevice();
    fail(Code::Unsupported,
         "the program needs CUDA, which WebAssembly cannot reach; run it with the native ptec, or convert the model "
         "with --backend xnnpack");
  };
  return {kCudaBackendId, open, codegen::outline};
}

}  // namespace ptec
