#pragma once

#include "native_host.h"

namespace ptec {

/// The host of the installed command line on Linux and macOS. It also has what lies in the `lib` folder beside that:
/// the LibTorch plugin, and the object that `--backend aot` links.
class PluginHost : public NativeHost {
 public:
  bool recordTorchScript(const Source& file, std::string_view method,
                         std::span<const std::vector<OwnedTensor>> examples,
                         std::vector<Recording>& recordings) override;
  Blob compileLibrary(std::string_view source, const Compiler& compiler) override;
  void* loadLibrary(Bytes library, const char* symbol) override;
};

}  // namespace ptec
