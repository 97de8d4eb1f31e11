#pragma once

#include "runtime/delegate.h"

namespace ptec {

/// Runs the blobs of ExecuTorch's XnnpackBackend.
Backend xnnpackBackend();

}  // namespace ptec
