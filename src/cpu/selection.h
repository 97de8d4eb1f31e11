#pragma once

#include "cpu/engine.h"
#include "cpu/library.h"

namespace ptec::xnn::run {

/// Covers a graph with steps, in the order in which they run: our own where `engine` has one, and otherwise XNNPACK's.
/// The steps that only a fallback needs are among them.
std::vector<StepPtr> selectSteps(const Graph& graph, Library& library, Engine& engine);

}  // namespace ptec::xnn::run
