#pragma once

#include "options/option.h"
#include "ptec/support/limits.h"
#include "service/host.h"

namespace ptec {

/// Runs `ptec` with the words after the program's name. Returns 0 when done, 1 when refused, 2 on wrong usage.
int runCommandLine(std::span<const std::string> words, Host& host);
/// Runs a command with the words after its name, and throws if it fails.
void runOneCommand(std::string_view name, std::span<const std::string> words, Host& host);

Option limitOption(Limits& limits);

}  // namespace ptec
