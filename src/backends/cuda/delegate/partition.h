#pragma once

#include "runtime/kernel_plan/frame.h"

namespace ptec::cuda {

/// Gives a loader of plans onto the first visible device.
std::unique_ptr<DelegateLoader> openDevice();

}  // namespace ptec::cuda
