#pragma once

#include "service/host.h"

namespace ptec {

class NativeHost : public Host {
 public:
  SourcePtr open(const std::string& path) override;
  std::unique_ptr<OutputFile> create(const std::string& path) override;
  Entry entryAt(const std::string& path) override;
  std::string identityOf(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  void makeFolder(const std::string& path) override;
  void remove(std::span<const std::string> paths) override;

  void writeOutput(std::string_view text) override;
  void writeError(std::string_view text) override;

  double seconds() override;
  int coreCount() override;
  std::optional<uint64_t> peakMemory() override;
};

}  // namespace ptec
