// Calls on tensors of a complex dtype, as ExecuTorch's exporter writes them. ptec's own files compute on the parts.
#pragma once

#include "ptec/ops/op.h"

namespace ptec {

/// Fourier transforms, and the forms of some arithmetic for complex tensors. Only the runtime uses them.
const OpTable& complexCallOps();
/// What runs a call of `op` that takes or gives a complex tensor. Refuses if nothing does.
const Op& onComplexTensors(const Op& op);

}  // namespace ptec
