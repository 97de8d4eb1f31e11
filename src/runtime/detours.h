#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

/// Replaces each of the detours in the method's signature with its direct call.
void skipDetours(MethodPlan& method);

}  // namespace ptec
