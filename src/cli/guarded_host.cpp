#include "cli/guarded_host.h"

namespace ptec {
namespace {

[[noreturn]] void refuseToReplace(const std::string& input, const std::string& output) {
  fail(Code::Usage, "writing {} would replace the input {}; name another output", output, input);
}

}  // namespace

SourcePtr GuardedHost::open(const std::string& path) {
  SourcePtr source = host_.open(path);
  std::string identity = identityOf(path);
  if (auto output = outputs_.find(identity); output != outputs_.end()) refuseToReplace(path, output->second);
  if (!identity.empty()) inputs_.emplace(identity, path);
  return source;
}

std::unique_ptr<OutputFile> GuardedHost::create(const std::string& path) {
  if (std::string identity = requireUnused(path); !identity.empty()) outputs_.emplace(identity, path);
  return host_.create(path);
}

void GuardedHost::remove(std::span<const std::string> paths) {
  for (const std::string& path : paths) requireUnused(path);
  host_.remove(paths);
}

std::string GuardedHost::requireUnused(const std::string& path) {
  std::string identity = identityOf(path);
  if (auto input = inputs_.find(identity); input != inputs_.end()) refuseToReplace(input->second, path);
  if (auto output = outputs_.find(identity); output != outputs_.end())
    fail(Code::Usage, "the outputs {} and {} are one file; they need different files", output->second, path);
  return identity;
}

}  // namespace ptec
