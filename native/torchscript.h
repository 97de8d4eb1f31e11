#pragma once

#include "ptec/compiler/import/recording.h"

namespace ptec {

/// Loads the LibTorch plugin, which lies in `lib` beside the program's folder or on the library path, and has it run
/// `file`. Fails with what to install if it cannot be loaded.
std::vector<Recording> recordWithPlugin(const Source& file, std::string_view method,
                                        std::span<const std::vector<OwnedTensor>> examples);

}  // namespace ptec
