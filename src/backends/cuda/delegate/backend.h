#pragma once

#include "ptec/runtime/delegate.h"

namespace ptec {

/// It loads NVIDIA's libraries with the first program that needs them.
Backend cudaBackend();

}  // namespace ptec
