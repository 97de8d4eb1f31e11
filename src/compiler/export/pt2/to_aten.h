#pragma once

#include "ptec/compiler/ir/method.h"

namespace ptec {

/// PyTorch's name for an operator in the result of `toAten`: "torch.ops.aten.add.Tensor".
std::string targetOf(const Op& op);

/// A copy that holds only what PyTorch can run: no delegates, no operators of ptec's own but control flow and
/// `define_size`, and outputs that are distinct results of nodes.
Method toAten(const Method& method);

}  // namespace ptec
