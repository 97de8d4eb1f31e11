// What the commands that run a program share: loading it, and reading its inputs from files.
#pragma once

#include "cli/command.h"
#include "session/run_requests.h"

namespace ptec {

/// What --input and --call name.
struct CallFiles {
  bool empty() const { return inputs.empty() && folders.empty(); }

  std::vector<std::string> inputs;
  std::vector<std::string> folders;
};

Option inputOption(CallFiles& files);
Option nativeCodeOption(bool& allowsNativeCode);

struct CallInputs {
  /// Empty for inputs that were given with --input.
  std::string folder;
  std::vector<OwnedTensor> tensors;
};

int defaultThreadCount(Host& host);
/// The .pte that `file` is, or that it holds if it is from --backend aot. This runs no code.
SourcePtr programIn(const SourcePtr& file);
Session loadSession(const std::string& path, const LoadOptions& options, bool allowsNativeCode, Host& host);

/// One call for all of --input, then one for each --call.
std::vector<CallInputs> readCalls(const MethodMetadata& signature, const CallFiles& files, Host& host);
/// Gives the inputs the method's dtypes where `adaptInput` can, with a note.
void adaptInputs(const MethodMetadata& signature, CallInputs& call, Host& host);
/// PREFIX_0.npy, PREFIX_1.npy and so on, for as long as `folder` has them.
std::vector<OwnedTensor> readNumbered(const std::string& folder, std::string_view prefix, Host& host);

}  // namespace ptec
