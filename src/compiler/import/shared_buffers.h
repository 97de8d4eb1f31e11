// Buffers that are views of one storage, such as `keys = cache[0]`. A write to one changes the others.
#pragma once

#include <set>

#include "compiler/import/tensor_store.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Where an archive keeps each parameter, buffer and constant, by name.
using Placements = std::map<std::string, Placement>;

/// The names of the parameters, buffers and constants that `method` writes.
std::set<std::string> writtenBuffers(const Method& method);

/// Replaces inputs that overlap, if one of them is `written` by any method, with views of a single input.
void joinSharedBuffers(Method& method, const Placements& placements, const std::set<std::string>& written);

}  // namespace ptec
