#include "system.h"

#include <thread>

#include "ptec/support/text.h"
#include "windows/handle.h"

// It needs windows.h before it.
#include <psapi.h>

namespace ptec {
namespace {

/// Bytes that are not UTF-8 become the replacement character.
std::wstring utf16Of(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  auto size = static_cast<int>(text.size());
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it gets the size
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

}  // namespace

std::filesystem::path systemPath(const std::string& path) {
  std::filesystem::path given = utf16Of(path);
  std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(given.c_str(), full.size(), full.data(), nullptr));
  // A folder's path must leave room for a short name. Only with a prefix may a path be longer.
  constexpr size_t kLongestPlainPath = MAX_PATH - 13;
  if (full.size() <= kLongestPlainPath || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string utf8Of(const std::filesystem::path& path) {
  constexpr int kMostBytesPerUnit = 3;
  auto size = static_cast<int>(path.native().size());
  std::string text(kMostBytesPerUnit * path.native().size(), '\0');
  text.resize(
      WideCharToMultiByte(CP_UTF8, 0, path.c_str(), size, text.data(), kMostBytesPerUnit * size, nullptr, nullptr));
  return text;
}

std::string identityOnDisk(const std::filesystem::path& path) {
  WindowsHandle file = openHandle(path.c_str(), 0, OPEN_EXISTING);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!file || !GetFileInformationByHandle(file.get(), &facts)) return "";
  return format("{}:{}:{}", facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow);
}

std::string comparableName(const std::filesystem::path& name) {
  std::wstring upper = name.native();
  auto size = static_cast<int>(upper.size());
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, name.c_str(), size, upper.data(), size, nullptr, nullptr, 0);
  return utf8Of(upper);
}

bool writeText(std::FILE* stream, std::string_view text) {
  // A console would take bytes for its own code page.
  HANDLE console = GetStdHandle(stream == stderr ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode)) {
    std::wstring wide = utf16Of(text);
    return WriteConsoleW(console, wide.data(), wide.size(), nullptr, nullptr);
  }
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

int usableCoreCount() { return static_cast<int>(std::thread::hardware_concurrency()); }

std::optional<uint64_t> peakProcessMemory() {
  PROCESS_MEMORY_COUNTERS counters{};
  if (!K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters))) return std::nullopt;
  return counters.PeakWorkingSetSize;
}

}  // namespace ptec
