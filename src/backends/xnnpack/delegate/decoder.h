// Turns an XnnpackBackend blob into a subgraph for the CPU engine.
#pragma once

#include "backends/xnnpack/delegate/half_weights.h"
#include "ptec/runtime/named_data.h"

namespace ptec::xnn {

/// Refuses a blob that is damaged, or that has a type or a kind of node that nothing here can run.
cpu::Subgraph decode(const DelegatePlan& plan, const NamedData& weights, HalfWidening& halves);

/// The same with no contents for the constants, which is enough to describe the blob.
cpu::Subgraph decodeWithoutWeights(const DelegatePlan& plan);

}  // namespace ptec::xnn
