// How a front end stops long work, as Python must on Ctrl-C.
#pragma once

#include "ptec/support/function_ref.h"

namespace ptec {

/// While it lives, this thread's work calls `check` between its steps. That stops the work by throwing something other
/// than an `Error`. Steps may be very short, so it must be quick.
class ScopedInterruption {
 public:
  explicit ScopedInterruption(FunctionRef<void()> check);
  ScopedInterruption(const ScopedInterruption&) = delete;
  ~ScopedInterruption();

 private:
  FunctionRef<void()> check_;
  const FunctionRef<void()>* outer_;
};

void checkForInterruption();

}  // namespace ptec
