#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Checks that every value is defined before its use and in the same graph, and that the signature fits the graph.
void verifyStructure(const Method& method);

/// Also infers each node's results again, and compares them with the types that it has.
void verify(const Method& method);

}  // namespace ptec
