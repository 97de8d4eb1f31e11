#pragma once

#include "ptec/runtime/delegate.h"

namespace ptec {

namespace cpu {
struct EngineConfig;
}

/// Runs the blobs of ExecuTorch's XnnpackBackend on our CPU engine.
Backend xnnpackBackend();
/// For tests, which compare the instruction sets.
Backend xnnpackBackend(const cpu::EngineConfig& config);

}  // namespace ptec
