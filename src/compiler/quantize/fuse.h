#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Joins layers with their narrow weights and with the rounding around them, into the operators that backends run
/// on integers. It serves PT2E archives and `quantize` alike.
void fuseQuantized(Method& method);

/// Whether anything in the method is rounded to a grid or has narrow weights.
bool isQuantized(const Method& method);

}  // namespace ptec
