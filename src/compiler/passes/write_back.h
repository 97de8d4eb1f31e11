#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// Gives `base` with the elements that `view` selects from it replaced by `values`.
/// `view` may be called on other tensors of the same shape, in other builders.
Val writeThroughView(Val base, Val values, FunctionRef<Val(Val)> view);
/// Whether `view` only reshapes, permutes and slices, and so holds no element of `base` twice.
bool isInvertible(Val base, FunctionRef<Val(Val)> view);

}  // namespace ptec
