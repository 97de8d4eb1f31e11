#pragma once

#include <algorithm>
#include <functional>

#include "ptec/support/bytes.h"

namespace ptec {

/// Files that belong together, such as those of a checkpoint. Only those that are needed are opened.
struct Folder {
  bool has(const std::string& file) const { return std::ranges::count(files, file) > 0; }

  /// What to call it in messages.
  std::string name;
  std::vector<std::string> files;
  std::function<SourcePtr(const std::string& file)> open;
};

}  // namespace ptec
