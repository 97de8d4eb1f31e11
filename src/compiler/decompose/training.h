// What dropout and the norms do in training mode. Their rows in the operator table refuse it, and the importer uses
// these forms where a model evidently asks for it on purpose.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

/// The form for the operator `name`, or null. A norm's gives the new running mean and variance as its last results.
const Op* trainingFormOf(std::string_view name);

/// Whether this call of such a form draws random numbers or updates statistics.
bool actsAsInTraining(const Args& call);

}  // namespace ptec
