#include "torchscript.h"

#include <dlfcn.h>

#include "compiler/import/file_kind.h"
#include "libtorch/plugin.h"

namespace ptec {

std::vector<Recording> recordWithPlugin(const Source& file, std::string_view method,
                                        std::span<const std::vector<OwnedTensor>> examples) {
  // It stays loaded, because the recordings' memory is freed by its code.
  void* plugin = dlopen("libptec_torch.so", RTLD_LAZY | RTLD_LOCAL);
  if (!plugin) {
    Error error = torchScriptRefusal(file);
    error.notes.insert(error.notes.begin(), format("Loading the plugin failed: {}", dlerror()));
    throw error;
  }
  auto* version = reinterpret_cast<decltype(ptecTorchVersion)*>(dlsym(plugin, "ptecTorchVersion"));
  auto* run = reinterpret_cast<decltype(ptecRecordTorchScript)*>(dlsym(plugin, "ptecRecordTorchScript"));
  require(version && run && version() == std::string_view(PTEC_VERSION), Code::Unsupported,
          "libptec_torch.so is not from ptec {}; build and install the two together", PTEC_VERSION);

  Blob contents = file.readAll();
  TorchScriptJob job{contents.bytes(), method, examples};
  run(job);
  if (job.error) throw Error(*job.error);
  return std::move(job.recordings);
}

}  // namespace ptec
