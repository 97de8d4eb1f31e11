#pragma once

#include "cpu/engine.h"
#include "cpu/patterns/activations.h"

namespace ptec::cpu {

/// One step for a layer with constant weights and its epilogue, which ends in `last`; or null. `activation` is the one
/// that ends there, if any.
StepPtr matchLayerStep(Engine& engine, const Uses& uses, const Operation& last,
                       const std::optional<ActivationMatch>& activation);

}  // namespace ptec::cpu
