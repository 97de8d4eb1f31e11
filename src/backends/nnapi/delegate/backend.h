#pragma once

#include "ptec/runtime/delegate.h"

namespace ptec {

/// Loads `libneuralnetworks.so` at the first call of a delegate. In WebAssembly its blobs can only be inspected.
Backend nnapiBackend();

}  // namespace ptec
