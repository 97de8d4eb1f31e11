#pragma once

#include "ptec/runtime/delegate.h"

namespace ptec {

/// Runs the blobs of ExecuTorch's XnnpackBackend on our CPU engine. `config` is a position in
/// `cpu::supportedConfigs()`. The first is the fastest on this processor, and tests compare the others with it.
Backend xnnpackBackend(size_t config = 0);

}  // namespace ptec
