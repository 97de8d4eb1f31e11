#include "native_host.h"

#include <chrono>

#include "ptec/files.h"
#include "system.h"

namespace ptec {
namespace {

namespace fs = std::filesystem;

fs::file_status statusAt(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

}  // namespace

SourcePtr NativeHost::open(const std::string& path) { return openFile(path); }
std::unique_ptr<OutputFile> NativeHost::create(const std::string& path) { return createFile(path); }

Host::Entry NativeHost::entryAt(const std::string& path) {
  fs::file_status status = statusAt(systemPath(path));
  if (!fs::exists(status)) return Entry::Missing;
  return fs::is_directory(status) ? Entry::Folder : Entry::File;
}

std::string NativeHost::identityOf(const std::string& path) {
  fs::path file = systemPath(path);
  fs::file_status status = statusAt(file);
  if (fs::exists(status)) return fs::is_regular_file(status) ? identityOnDisk(file) : "";
  std::string folder = identityOnDisk(file.has_parent_path() ? file.parent_path() : ".");
  return folder.empty() ? "" : format("{}/{}", folder, comparableName(file.filename()));
}

std::vector<std::string> NativeHost::list(const std::string& folder) { return openFolder(folder).files; }

void NativeHost::makeFolder(const std::string& path) {
  std::error_code problem;
  fs::create_directories(systemPath(path), problem);
  requireNo(problem, "make the folder", path);
}

void NativeHost::remove(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    std::error_code problem;
    fs::remove(systemPath(path), problem);
    requireNo(problem, "remove", path);
  }
}

void NativeHost::writeOutput(std::string_view text) {
  requireIo(writeText(stdout, text), "write to", "standard output");
}
void NativeHost::writeError(std::string_view text) { writeText(stderr, text); }

double NativeHost::seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int NativeHost::coreCount() { return usableCoreCount(); }
std::optional<uint64_t> NativeHost::peakMemory() { return peakProcessMemory(); }

}  // namespace ptec
