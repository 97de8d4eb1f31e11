#include "plugin_host.h"

#include "aot/compiler.h"
#include "torchscript.h"

namespace ptec {

Blob PluginHost::compileLibrary(std::string_view source, const Compiler& compiler) {
  return compileSharedLibrary(source, compiler, std::array{containerObject()});
}

void* PluginHost::loadLibrary(Bytes library, const char* symbol) { return loadSymbol(library, symbol); }

bool PluginHost::recordTorchScript(const Source& file, std::string_view method,
                                   std::span<const std::vector<OwnedTensor>> examples,
                                   std::vector<Recording>& recordings) {
  recordings = recordWithPlugin(file, method, examples);
  return true;
}

}  // namespace ptec
