// The requests that need no compiler, and their rows of the option table (see service/option_table.cpp).
#pragma once

#include "options/option.h"
#include "session/timing.h"

namespace ptec {

struct RunRequest {
  /// Empty for the usual one; see `methodToRun`.
  std::string method;
};

/// `timeCalls` serves it.
struct BenchRequest : RunRequest {
  TimingOptions timing;
};

Options optionsOf(LoadOptions& load);
Options optionsOf(RunRequest& request);
Options optionsOf(BenchRequest& request);

/// Each method's name, inputs and outputs.
std::string methodsAsJson(const Session& session);

/// `requested`, or if that is empty "forward", or the only method that there is.
std::string methodToRun(const Session& session, std::string_view requested);

}  // namespace ptec
