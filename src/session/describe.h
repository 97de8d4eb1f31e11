// What is in a program, without loading its weights or needing its operators.
#pragma once

#include "ptec/session/session.h"

namespace ptec {

/// docs/runtime.md lists the fields.
std::string describeProgramAsJson(const SourcePtr& source, std::span<const Backend> backends = builtinBackends());
std::string describeProgram(const SourcePtr& source, std::span<const Backend> backends = builtinBackends());

}  // namespace ptec
