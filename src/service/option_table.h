// The options of each request. The rows point into the request.
#pragma once

#include "service/requests.h"
#include "session/run_requests.h"

namespace ptec {

Options optionsOf(ModelRequest& request);
Options optionsOf(LoweringRequest& request);
Options optionsOf(ConvertRequest& request);
Options optionsOf(VerifyRequest& request);

/// The whole table and the backends as JSON, for front ends in other languages.
std::string describeOptions();

}  // namespace ptec
