#pragma once

#include "service/requests.h"

namespace ptec {

/// Without calls of the request's own, it reads a short text that the program has written.
Verification verifyCheckpoint(const Folder& checkpoint, const VerifyRequest& request);

}  // namespace ptec
