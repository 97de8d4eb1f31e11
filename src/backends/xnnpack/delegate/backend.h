#pragma once

#include "runtime/delegate.h"

namespace ptec {

/// Runs the blobs of ExecuTorch's XnnpackBackend. Variant 0 is the fastest on this processor. The later ones, which
/// exist to be compared with it, use older instruction sets, or differ in whether XNNPACK runs the products.
Backend xnnpackBackend(int variant = 0);
int xnnpackVariantCount();

}  // namespace ptec
