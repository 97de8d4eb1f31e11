#include "backends/cuda/delegate/backend.h"

#include "backends/cuda/delegate/partition.h"
#include "backends/cuda/format.h"
#include "drivers/shared_library.h"

namespace ptec {

Backend cudaBackend() {
  auto open = [](const LoadContext&) -> std::unique_ptr<DelegateLoader> {
    if constexpr (kHasDrivers) return cuda::openDevice();
    fail(Code::Unsupported,
         "the program needs CUDA, which WebAssembly cannot reach; run it with the native ptec, or convert the model "
         "with --backend xnnpack");
  };
  return {kCudaBackendId, open, codegen::outline};
}

}  // namespace ptec
