#pragma once

#include "runtime/delegate.h"

namespace ptec {

constexpr std::string_view kCudaBackendId = "ptec.Cuda";

#ifdef __EMSCRIPTEN__
constexpr bool kReachesCuda = false;
#else
constexpr bool kReachesCuda = true;
#endif

/// It loads NVIDIA's libraries with the first program that needs them.
Backend cudaBackend();

}  // namespace ptec
