// The rows of the option table for generating (see service/option_table.cpp).
#pragma once

#include "options/option.h"
#include "ptec/llm/generator.h"

namespace ptec {

Options optionsOf(GenerateOptions& options);

}  // namespace ptec
