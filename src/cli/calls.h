// What the commands that run a program share: loading it, and reading its inputs from files.
#pragma once

#include "cli/command.h"
#include "session/session.h"

namespace ptec {

constexpr Option kInputOption{"--input", "FILE", "an .npy for each input in order, or an .npz of them by name", true};
constexpr Option kCallOption{"--call", "DIR", "a folder of input_0.npy, input_1.npy and so on", true};
constexpr Option kMethodOption{"--method", "NAME", "the method to run (default: forward)"};
constexpr Option kThreadsOption{"--threads", "N", "how many threads to use (default: one for each core, up to 4)"};
constexpr Option kDataOption{"--data", "FILE", "a .ptd of weights that are not in the program", true};
constexpr Option kMemoryOption{"--max-memory", "MB", "refuse a program that needs more memory than this"};

constexpr Option kNativeCodeOption{"--allow-native-code", "",
                                   "run an archive from --backend aot; only for files that you trust"};

struct CallInputs {
  /// Empty for inputs that were given with --input.
  std::string folder;
  std::vector<OwnedTensor> tensors;
};

int threadCount(const Arguments& arguments, Host& host);
/// The .pte that `file` is, or that it holds if it is from --backend aot. This runs no code.
SourcePtr programIn(const SourcePtr& file);
/// Honours --threads, --data, --max-memory and --allow-native-code.
Session loadSession(const std::string& path, const Arguments& arguments, Host& host);
/// What --method names; otherwise "forward", or the only method that there is.
std::string chosenMethod(const Session& session, const Arguments& arguments);

/// One call for all of --input, then one for each --call.
std::vector<CallInputs> readCalls(const MethodMetadata& signature, const Arguments& arguments, Host& host);
/// PREFIX_0.npy, PREFIX_1.npy and so on, for as long as `folder` has them.
std::vector<OwnedTensor> readNumbered(const std::string& folder, std::string_view prefix, Host& host);

}  // namespace ptec
