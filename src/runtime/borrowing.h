// Finds the inputs that a method can read where the caller holds them. Copying one can take longer than the work on it.
#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

/// The other values that name an input's bytes.
struct InputNames {
  /// False if the input is written to, or is needed after the call.
  bool isBorrowable = false;
  /// Whether it is handed to a delegate, which may read `kReadSlack` bytes past its end.
  bool needsSlack = false;
  /// Those that the plan puts in the same place, and that are as large.
  std::vector<int> aliases;
  /// Those that an instruction points at it.
  std::vector<int> views;
};

/// One entry for each input. `delegateInputCounts` tells how many of each delegate's arguments are not results.
std::vector<InputNames> findInputNames(const MethodPlan& plan, std::span<const size_t> delegateInputCounts);

}  // namespace ptec
