#pragma once

#include "ptec/compiler/partition/target.h"

namespace ptec {

/// Offers each operator with the trait `OffersParts`, such as attention, to `targets`, and decomposes it if they all
/// refuse it. Its parts are ordinary nodes, which passes can simplify and targets can take.
void decomposeRefused(Graph& graph, Targets targets);

}  // namespace ptec
