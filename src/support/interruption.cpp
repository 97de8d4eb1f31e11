#include "support/interruption.h"

#include <utility>

namespace ptec {
namespace {

thread_local const FunctionRef<void()>* interruptionCheck = nullptr;

}  // namespace

ScopedInterruption::ScopedInterruption(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(interruptionCheck, &check_)) {}

ScopedInterruption::~ScopedInterruption() { interruptionCheck = outer_; }

void checkForInterruption() {
  if (interruptionCheck) (*interruptionCheck)();
}

}  // namespace ptec
