#pragma once

#include "runtime/named_data.h"

namespace ptec {

/// A .pte, verified and decoded. No weights have been read, and no operator has been looked up.
struct ProgramFile {
  explicit ProgramFile(const SourcePtr& source);
  static bool startsLikeProgram(const Source& source);

  std::vector<MethodPlan> methods;
  NamedData namedData;
  /// Whether ptec wrote it, so that its methods share `kStateArena`.
  bool hasMetadata = false;
};

}  // namespace ptec
