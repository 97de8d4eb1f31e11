// Whether a program takes empty inputs, where the user has not said.
#pragma once

#include "ptec/compiler/partition/target.h"

namespace ptec {

/// Gives a minimum of 1 to each of the method's `defaultZeroMinima` for which 0 would slow the other calls down.
/// The method must be as it was imported. `expand` turns a copy of it into the nodes that `targets` will be offered.
void excludeCostlyEmptyInputs(Method& method, Targets targets, FunctionRef<void(Method&)> expand);

}  // namespace ptec
