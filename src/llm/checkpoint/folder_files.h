// Opens a checkpoint's files, and recognizes the downloads that went wrong.
#pragma once

#include "ptec/llm/checkpoint.h"
#include "support/json.h"

namespace ptec::llm {

/// Refuses a file that is missing or empty, or that is only a pointer or a web page.
SourcePtr openIn(const Folder& folder, const std::string& file);
/// Without a byte order mark.
std::string readTextIn(const Folder& folder, const std::string& file);
JsonDocument readJsonIn(const Folder& folder, const std::string& file);

}  // namespace ptec::llm
