#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Makes dynamic, in the first of several traces of one function, the input dims that differ between them. A dim
/// takes the sizes from its smallest example to its largest, in the longest steps that reach them all. Fails unless
/// the traces make the same calls, and every integer that differs follows from the sizes.
void generalize(std::span<Method> traces);

}  // namespace ptec
