// ExecuTorch's `llama::update_cache` writes to its second argument, and its result means nothing.
#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

bool isCacheUpdate(std::string_view kernel);
/// Turns such calls into ordinary in-place ones, so that the runtime knows what they write to.
void makeCacheUpdatesInPlace(MethodPlan& method);

}  // namespace ptec
