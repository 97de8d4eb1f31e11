// Whether the inputs of a verification could show a fault, and better ones where they could not.
#pragma once

#include "service/verify/verify.h"

namespace ptec {

/// Calls like `example`, with seeded random values in each float input that is flat or not finite. There are none if
/// it has no such input.
std::vector<VerifyCall> callsInPlaceOf(const std::vector<OwnedTensor>& example);

/// Fills in the blind spots and notes of a report that has its results.
void findBlindSpots(std::span<const VerifyCall> calls, const MethodMetadata& signature, Verification& report);

}  // namespace ptec
