// JavaScript's files as the core's sources and sinks. Each takes over its handle, and closes it.
#pragma once

#include "service/host.h"

namespace ptec {

SourcePtr sourceOf(int file, std::string name);
std::unique_ptr<OutputFile> outputOf(int file);
std::string readText(int file);

/// Returns an import's result, or fails with JavaScript's message if it is negative.
int checkedIo(int result);

}  // namespace ptec
