// A verification in words.
#pragma once

#include "service/verify/verify.h"

namespace ptec {

/// One line for each result, and what else the user should know.
std::string reportOf(const Verification& verification);
/// Why it did not pass, with the next step. Empty if it passed.
std::optional<Error> failureOf(const Verification& verification);

}  // namespace ptec
