#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// A network of the operators that delegates take, to exercise layouts, fusions and partitions together.
Method randomNetwork(uint32_t seed);

}  // namespace ptec
