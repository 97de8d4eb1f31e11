// Every command, one file each. A new one adds its line here and in command_line.cpp.
#pragma once

#include "cli/command.h"

namespace ptec {

Command benchCommand();
Command convertCommand();
Command inspectCommand();
Command operatorsCommand();
Command optCommand();
Command runCommand();
Command verifyCommand();

}  // namespace ptec
