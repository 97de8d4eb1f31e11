// Chooses the methods and the inputs to verify, in the same way for every front end.
#pragma once

#include "service/verify/verify.h"

namespace ptec {

struct VerifyScope {
  /// Empty for each method that the model and the program share. Calls need one.
  std::string method;
  /// Empty for the archive's examples.
  std::vector<VerifyCall> calls;
};

/// `model` was loaded from `archive`, and `session` from `program`.
Verification verifyModel(Model& model, const SourcePtr& archive, const SourcePtr& program, Session& session,
                         const VerifyScope& scope, const VerifyOptions& options = {});

}  // namespace ptec
