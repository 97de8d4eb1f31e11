// Keeps a command from destroying its own files, however their paths are spelled.
#pragma once

#include <map>

#include "service/host.h"

namespace ptec {

/// Passes everything on to another host, but refuses to replace or remove a file that it has opened or created.
class GuardedHost final : public Host {
 public:
  explicit GuardedHost(Host& host) : host_(host) {}

  SourcePtr open(const std::string& path) override;
  std::unique_ptr<OutputFile> create(const std::string& path) override;
  /// Removes none of them if it refuses one.
  void remove(std::span<const std::string> paths) override;

  Entry entryAt(const std::string& path) override { return host_.entryAt(path); }
  std::string identityOf(const std::string& path) override { return host_.identityOf(path); }
  std::vector<std::string> list(const std::string& folder) override { return host_.list(folder); }
  void makeFolder(const std::string& path) override { host_.makeFolder(path); }
  void writeOutput(std::string_view text) override { host_.writeOutput(text); }
  void writeError(std::string_view text) override { host_.writeError(text); }
  double seconds() override { return host_.seconds(); }
  int coreCount() override { return host_.coreCount(); }
  std::optional<uint64_t> peakMemory() override { return host_.peakMemory(); }
  bool recordTorchScript(const Source& file, std::string_view method,
                         std::span<const std::vector<OwnedTensor>> examples,
                         std::vector<Recording>& recordings) override {
    return host_.recordTorchScript(file, method, examples, recordings);
  }
  std::unique_ptr<Tokenizer> loadTokenizer(const std::map<std::string, Blob>& files) override {
    return host_.loadTokenizer(files);
  }
  Blob compileLibrary(std::string_view source, const Compiler& compiler) override {
    return host_.compileLibrary(source, compiler);
  }
  void* loadLibrary(Bytes library, const char* symbol) override { return host_.loadLibrary(library, symbol); }

 private:
  /// Refuses a file that is in use, and otherwise gives its identity.
  std::string requireUnused(const std::string& path);

  Host& host_;
  /// The paths as the user gave them, by identity.
  std::map<std::string, std::string> inputs_, outputs_;
};

}  // namespace ptec
