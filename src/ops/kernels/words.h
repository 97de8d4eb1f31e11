// Moving elements without regard to their dtype.
#pragma once

#include "ptec/support/dtype.h"

namespace ptec {

/// Calls `body(Word{})` with the unsigned integer that is as wide as `dtype`.
template <class Body>
void withWordOf(DType dtype, Body body) {
  switch (elementSize(dtype)) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    default: return body(uint64_t{});
  }
}

}  // namespace ptec
