#pragma once

#include "ptec/support/sym.h"

namespace ptec {

/// `int(size * factor)` as Python computes it, rounding included. Refuses a size that varies unless some fraction
/// gives the same for each value that it can take.
Sym scaledSize(const Sym& size, double factor);

}  // namespace ptec
