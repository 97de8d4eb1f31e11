// What the two halves of the CUDA backend share: the id, and the blob, which is a serialized plan of kernels.
#pragma once

#include "runtime/kernel_plan/kernel_plan.h"

namespace ptec {

constexpr std::string_view kCudaBackendId = "ptec.Cuda";

}  // namespace ptec
