// NumPy's .npy files.
#pragma once

#include "ptec/support/tensor.h"

namespace ptec {

/// Reads format versions 1 to 3, in either byte order and either memory order.
OwnedTensor readNpy(const Source& source);

/// NumPy has no bfloat16, so that dtype is written as float32.
void writeNpy(const Tensor& tensor, Sink& sink);

}  // namespace ptec
