// What the files of this folder share.
#pragma once

#include <windows.h>

#include <memory>
#include <system_error>

namespace ptec {

struct CloseWindowsHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using WindowsHandle = std::unique_ptr<void, CloseWindowsHandle>;

/// As on POSIX, others may read, write and remove a file while it is open.
constexpr DWORD kSharedWithAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Null on failure.
inline WindowsHandle openHandle(const wchar_t* path, DWORD access, DWORD disposition, DWORD sharing = kSharedWithAll) {
  // Without this flag a folder cannot be opened.
  HANDLE handle = CreateFileW(path, access, sharing, nullptr, disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return WindowsHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

inline std::error_code lastWindowsError() { return {static_cast<int>(GetLastError()), std::system_category()}; }

}  // namespace ptec
