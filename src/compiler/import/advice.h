// What to tell the user about an operator that ptec lacks.
#pragma once

#include "ptec/ops/op.h"

namespace ptec {

/// The next step for a call of the operator `name`, such as "aten::vander".
std::string adviceOnMissingOperator(const OpTable& ops, std::string_view name);

}  // namespace ptec
