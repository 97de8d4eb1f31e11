// The operating system's files as the core's sources and sinks. Paths are UTF-8.
#pragma once

#include "ptec/support/folder.h"
#include "ptec/support/output_file.h"

namespace ptec {

/// Except on Windows, large ranges are mapped, not copied, and leave memory again with the last blob that refers to
/// them.
SourcePtr openFile(const std::string& path);
Folder openFolder(const std::string& path);
std::unique_ptr<OutputFile> createFile(const std::string& path);

/// Fails with "cannot ACTION PATH" and the cause in `errno`, unless `succeeded`.
void requireIo(bool succeeded, std::string_view action, const std::string& path);

}  // namespace ptec
