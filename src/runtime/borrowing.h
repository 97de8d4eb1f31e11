// Finds the inputs that a method can read where the caller holds them. Copying one can take longer than the work on it.
#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

/// The other values that name an input's bytes.
struct InputNames {
  /// False if the input is written to, or is handed to a delegate, which may read past its end.
  bool isBorrowable = false;
  /// Those that the plan puts in the same place, and that are as large.
  std::vector<int> aliases;
  /// Those that an instruction points at it.
  std::vector<int> views;
};

/// One entry for each input.
std::vector<InputNames> findInputNames(const MethodPlan& plan);

}  // namespace ptec
