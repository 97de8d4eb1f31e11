// Every command, one file each. A new one adds its line here and in command_line.cpp.
#pragma once

#include "cli/command.h"

namespace ptec {

CommandInfo benchCommand();
CommandInfo convertCommand();
CommandInfo generateCommand();
CommandInfo inspectCommand();
CommandInfo operatorsCommand();
CommandInfo optCommand();
CommandInfo optionsCommand();
CommandInfo runCommand();
CommandInfo verifyCommand();

}  // namespace ptec
