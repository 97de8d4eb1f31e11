// The stock runtime checks only that an input whose sizes vary fits its memory, so the program checks the rest.
#pragma once

#include "compiler/export/pte/instruction_builder.h"

namespace ptec::pte_writer {

/// Makes a call fail if a size is outside its range, or disagrees with the other sizes. `code` must have learned the
/// sizes of `inputs`.
void checkInputSizes(InstructionBuilder& code, const Indices& inputs);

}  // namespace ptec::pte_writer
