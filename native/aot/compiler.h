// Building and loading shared libraries.
#pragma once

#include "service/host.h"

namespace ptec {

/// Compiles `source` into a shared library, together with `objects`. A failure shows the compiler's output.
Blob compileSharedLibrary(std::string_view source, const Compiler& compiler, std::span<const std::string> objects = {});
/// The object, installed with this program, that has the runtime and AOTInductor's interface.
std::string containerObject();
/// Loads a library, which is never unloaded, and gives the address of one of its symbols.
void* loadSymbol(Bytes library, const char* symbol);

}  // namespace ptec
