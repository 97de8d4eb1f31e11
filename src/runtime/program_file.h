#pragma once

#include "ptec/runtime/named_data.h"
#include "runtime/checksums.h"

namespace ptec {

/// A .pte, verified and decoded. No weights have been read, and no operator has been looked up.
struct ProgramFile {
  explicit ProgramFile(const SourcePtr& file);
  static bool startsLikeProgram(const Source& source);

  void addTensorDataFile(const SourcePtr& file);
  /// From here on large weights are handed out before they have been checked, so `finishChecks` must follow.
  void checkInBackground() const;
  /// Compares all that is left of each file with its checksums.
  void finishChecks() const;

  std::vector<MethodPlan> methods;
  NamedData namedData;
  /// Whether ptec wrote it, so that its methods share `kStateArena`.
  bool hasMetadata = false;

 private:
  std::vector<std::shared_ptr<const CheckedSource>> sources_;
};

}  // namespace ptec
