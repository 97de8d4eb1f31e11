// What the commands that read models share.
#pragma once

#include "cli/calls.h"
#include "ptec/compiler/passes/passes.h"
#include "service/requests.h"

namespace ptec {

/// The rows for the examples on which a TorchScript file is captured.
Options exampleOptions(CallFiles& examples);

/// Opens "PATH" or "METHOD=PATH". `examples` must outlive the result.
ModelFile openModel(const std::string& operand, const CallFiles& examples, Host& host);

Folder openFolder(const std::string& path, Host& host);
/// Adds a model's file as `openModel` opens it, or a checkpoint's folder.
void addModel(ModelRequest& request, const std::string& operand, const CallFiles& examples, Host& host);

/// What to write to standard error after each pass.
struct PassLog {
  Options options();
  PassManager manager(Host& host) const;

  std::vector<std::string> printedAfter;
  bool printsTimes = false;
};

}  // namespace ptec
