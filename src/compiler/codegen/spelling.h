// Types, numbers and sizes as kernels write them.
#pragma once

#include "compiler/codegen/formula.h"

namespace ptec::codegen {

/// The C++ type of a variable, and that of an element in memory.
std::string_view valueType(DType dtype);
std::string_view storageType(DType dtype);

Text cast(const Text& value, DType from, DType to);
Text spell(const Sym& size);
/// A number argument as a value of `dtype`.
Text literal(const Arg& number, DType dtype);
/// `pattern` with each `$N` replaced by an operand, and each `$T` by the type of `dtype`.
Text fillIn(std::string_view pattern, std::span<const Text> operands, DType dtype);

}  // namespace ptec::codegen
