#pragma once

#include "ptec/ops/op.h"
#include "ptec/runtime/plan.h"

namespace ptec {

/// Replaces each of the detours in the method's signature with its direct call, if `kernels` can make that.
void skipDetours(MethodPlan& method, const OpTable& kernels);

}  // namespace ptec
