#pragma once

#include "service/host.h"

namespace ptec {

/// Runs `ptec` with the words after the program's name. Returns 0 when done, 1 when refused, 2 on wrong usage.
int runCommandLine(std::span<const std::string> words, Host& host);

}  // namespace ptec
