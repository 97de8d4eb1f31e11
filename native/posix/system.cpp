#include "system.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "ptec/support/text.h"

namespace ptec {

std::filesystem::path systemPath(const std::string& path) { return path; }
std::string utf8Of(const std::filesystem::path& path) { return path; }

std::string identityOnDisk(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? format("{}:{}", status.st_dev, status.st_ino) : "";
}

std::string comparableName(const std::filesystem::path& name) {
  std::string text = name;
#ifdef __APPLE__
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
#endif
  return text;
}

bool writeText(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

int usableCoreCount() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

std::optional<uint64_t> peakProcessMemory() {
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

}  // namespace ptec
