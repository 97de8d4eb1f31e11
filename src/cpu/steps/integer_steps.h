// The steps that `makeIntegerStep` chooses among.
#pragma once

#include "cpu/integer/integer_layer.h"
#include "cpu/integer/integer_matrix.h"
#include "cpu/steps/steps.h"

namespace ptec::cpu {

bool gainsFromIntegerWinograd(const Engine& engine, const Subgraph& graph, const Operation& op);
/// Null if the sums could grow too large for the algorithm.
StepPtr makeIntegerWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op,
                                const EpilogueMatch& epilogue, const IntegerMatrix& filter);

/// For a static layer; null if the engine has no kernel for its filter.
StepPtr makeIntegerDepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op,
                                 const EpilogueMatch& epilogue);

}  // namespace ptec::cpu
