#pragma once

#include "cpu/engine.h"
#include "cpu/operator_library.h"

namespace ptec::cpu {

/// Covers a subgraph with steps, in the order in which they run: our own where `engine` has one, and otherwise those of
/// `library`. The steps that are needed only when a pattern runs unfused are among them.
std::vector<StepPtr> selectSteps(const Subgraph& graph, Engine& engine, OperatorLibrary& library);

}  // namespace ptec::cpu
