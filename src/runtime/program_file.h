#pragma once

#include "ptec/ops/op.h"
#include "ptec/runtime/named_data.h"
#include "runtime/checksums.h"

namespace ptec {

/// A .pte, verified and decoded. No weights have been read, and its operators need not exist.
struct ProgramFile {
  /// `kernels` are those that may replace the stock forms in the file.
  explicit ProgramFile(const SourcePtr& file, const OpTable& kernels = kernelOps());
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
