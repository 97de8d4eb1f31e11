#pragma once

#include "cpu/operator_library.h"
#include "ptec/runtime/delegate.h"

namespace ptec::xnn {

/// XNNPACK's operators, for the operations that the CPU engine has no kernel for. The steps that it makes share one
/// workspace and one cache of packed weights, so it must outlive them.
std::unique_ptr<cpu::OperatorLibrary> makeOperatorLibrary(const LoadContext& context);

}  // namespace ptec::xnn
