// What the commands that read models share.
#pragma once

#include "cli/calls.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/service/load_model.h"

namespace ptec {

/// The rows for the examples on which a TorchScript file is captured.
Options exampleOptions(CallFiles& examples);

/// Opens "PATH" or "METHOD=PATH". `examples` must outlive the result.
ModelFile openModel(const std::string& operand, const CallFiles& examples, Host& host);

/// What to write to standard error after each pass.
struct PassLog {
  Options options();
  PassManager manager(Host& host) const;

  std::vector<std::string> printedAfter;
  bool printsTimes = false;
};

}  // namespace ptec
