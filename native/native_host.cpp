#include "native_host.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>

#include "aot/compiler.h"
#include "ptec/files.h"
#include "torchscript.h"

namespace ptec {

SourcePtr NativeHost::open(const std::string& path) { return openFile(path); }
std::unique_ptr<OutputFile> NativeHost::create(const std::string& path) { return createFile(path); }

Host::Entry NativeHost::entryAt(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return Entry::Missing;
  return S_ISDIR(status.st_mode) ? Entry::Folder : Entry::File;
}

std::string NativeHost::identityOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0)
    return S_ISREG(status.st_mode) ? format("{}:{}", status.st_dev, status.st_ino) : "";
  size_t nameStart = path.rfind('/') + 1;
  if (stat((path.substr(0, nameStart) + ".").c_str(), &status) != 0) return "";
  return format("{}:{}/{}", status.st_dev, status.st_ino, path.substr(nameStart));
}

std::vector<std::string> NativeHost::list(const std::string& folder) { return openFolder(folder).files; }

void NativeHost::makeFolder(const std::string& path) {
  if (entryAt(path) == Entry::Folder) return;
  if (size_t slash = path.rfind('/'); slash != std::string::npos && slash > 0) makeFolder(path.substr(0, slash));
  requireIo(mkdir(path.c_str(), 0777) == 0 || entryAt(path) == Entry::Folder, "make the folder", path);
}

void NativeHost::remove(std::span<const std::string> paths) {
  for (const std::string& path : paths) requireIo(std::remove(path.c_str()) == 0, "remove", path);
}

void NativeHost::writeOutput(std::string_view text) {
  bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  requireIo(written, "write to", "standard output");
}

void NativeHost::writeError(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

double NativeHost::seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

int NativeHost::coreCount() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

std::optional<uint64_t> NativeHost::peakMemory() {
#ifdef __APPLE__
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
#else
  // Linux's `getrusage` would also count the memory that the parent process had when it started this one.
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return std::nullopt;
#endif
}

Blob NativeHost::compileLibrary(std::string_view source, const Compiler& compiler) {
  return compileSharedLibrary(source, compiler, std::array{containerObject()});
}

void* NativeHost::loadLibrary(Bytes library, const char* symbol) { return loadSymbol(library, symbol); }

bool NativeHost::recordTorchScript(const Source& file, std::string_view method,
                                   std::span<const std::vector<OwnedTensor>> examples,
                                   std::vector<Recording>& recordings) {
  recordings = recordWithPlugin(file, method, examples);
  return true;
}

}  // namespace ptec
