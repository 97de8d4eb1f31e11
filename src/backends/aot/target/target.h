#pragma once

#include "backends/aot/format.h"
#include "ptec/compiler/partition/target.h"

namespace ptec::aot {

/// Generates C++ kernels. A program that has them runs only with a library that is built from `librarySource`.
const Target& target();

/// The kernels of all of `programs`, and the function that finds them by name.
std::string librarySource(std::span<const SourcePtr> programs);

/// What follows the program in a library's file.
std::string trailerOf(uint64_t codeBytes, uint64_t programBytes, const CallSpec& call);

}  // namespace ptec::aot
