#pragma once

#include "ptec/ops/op.h"

namespace ptec {

struct ResolvedOperator {
  /// "aten::add_.Tensor"
  std::string name;
  /// Null if it is not supported.
  const Op* op = nullptr;
  /// It writes its first argument.
  bool inPlace = false;
};

/// Finds the row for a target such as "torch.ops.aten.add_.Tensor". In-place operators share their functional row.
ResolvedOperator resolveOperator(const OpTable& ops, std::string_view target);

}  // namespace ptec
