// What `ptec` and the library that it loads for TorchScript share. Both come from one build, so C++ objects can
// cross; exceptions cannot, because each side may have a C++ runtime of its own.
#pragma once

#include "ptec/compiler/import/recording.h"

namespace ptec {

struct TorchScriptJob {
  Bytes file;
  /// If the module has no such method, `forward` is recorded.
  std::string_view method;
  std::span<const std::vector<OwnedTensor>> examples;

  std::vector<Recording> recordings;
  std::optional<Error> error;
};

extern "C" {
[[gnu::visibility("default")]] const char* ptecTorchVersion();
[[gnu::visibility("default")]] void ptecRecordTorchScript(TorchScriptJob& job);
}

}  // namespace ptec
