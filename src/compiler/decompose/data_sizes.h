// Sizes that an operator computes from the values of its operands.
#pragma once

#include "compiler/decompose/families.h"

namespace ptec {

/// The size of the call's result along `dim`, which is the integer in `count` and is never below `min`.
/// Memory is planned for the archive's bound on that size, or for `guessedMax` if it has none. A run checks the bound.
Sym resultSizeFrom(const Call& c, int64_t dim, Val count, int64_t min, int64_t guessedMax);

}  // namespace ptec
