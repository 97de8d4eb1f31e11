// The syntax of a command's words.
#pragma once

#include "cli/command.h"

namespace ptec {

/// Sets `options` from `--name value` and `--name=value`, which may be anywhere, and gives the operands. Every word
/// after `--` is an operand.
std::vector<std::string> parseArguments(const CommandInfo& command, const Options& options,
                                        std::span<const std::string> words, Host& host);

std::string helpFor(const CommandInfo& command, const Options& options);

}  // namespace ptec
