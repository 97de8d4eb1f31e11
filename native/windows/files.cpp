#include "ptec/files.h"

#include <atomic>

#include "system.h"
#include "windows/handle.h"

namespace ptec {
namespace {

/// One call counts its bytes in 32 bits, and a network drive refuses far less.
constexpr size_t kLargestTransfer = 16 << 20;

void requireWindows(bool succeeded, std::string_view action, const std::string& path) {
  if (!succeeded) requireNo(lastWindowsError(), action, path);
}

OVERLAPPED positionAt(uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

class FileSource final : public Source {
 public:
  FileSource(std::string path, WindowsHandle file, uint64_t size)
      : Source(std::move(path)), file_(std::move(file)), size_(size) {}
  uint64_t size() const override { return size_; }

 private:
  Blob readInside(uint64_t offset, size_t size) const override {
    Buffer buffer(size);
    for (size_t done = 0; done < size;) {
      OVERLAPPED position = positionAt(offset + done);
      DWORD count = 0;
      bool isRead =
          ReadFile(file_.get(), buffer.data() + done, std::min(size - done, kLargestTransfer), &count, &position);
      requireWindows(isRead || GetLastError() == ERROR_HANDLE_EOF, "read", name());
      require(count > 0, Code::Io, "{} became shorter while it was being read", name());
      done += count;
    }
    return buffer;
  }

  WindowsHandle file_;
  uint64_t size_;
};

/// Windows deletes the temporary file when it is closed before `commit`, so that not even a kill leaves it behind.
class AtomicFile final : public OutputFile {
 public:
  explicit AtomicFile(std::string path) : path_(std::move(path)), target_(systemPath(path_)) {
    if (WindowsHandle existing = openHandle(target_.c_str(), 0, OPEN_EXISTING)) {
      if (GetFileType(existing.get()) != FILE_TYPE_DISK) {
        // A device such as NUL is written to, never replaced.
        file_ = openHandle(target_.c_str(), GENERIC_WRITE, OPEN_EXISTING);
        requireWindows(file_ != nullptr, "write", path_);
        return;
      }
      std::error_code problem;
      if (std::filesystem::is_directory(target_, problem)) problem = std::make_error_code(std::errc::is_a_directory);
      if (!problem && std::filesystem::is_symlink(target_, problem))
        target_ = systemPath(utf8Of(std::filesystem::canonical(target_, problem)));
      requireNo(problem, "write", path_);
    }
    static std::atomic<int> serial;
    std::string name = format(".ptec-{}-{}.part", GetCurrentProcessId(), serial++);
    temporary_ = systemPath(utf8Of(target_.parent_path() / name));
    file_ = openHandle(temporary_.c_str(), GENERIC_WRITE | DELETE, CREATE_NEW);
    requireWindows(file_ != nullptr && deleteWhenClosed(true), "write", path_);
  }

  void write(uint64_t offset, Bytes bytes) override {
    for (size_t done = 0; done < bytes.size();) {
      OVERLAPPED position = positionAt(offset + done);
      DWORD count = 0;
      size_t size = std::min(bytes.size() - done, kLargestTransfer);
      requireWindows(WriteFile(file_.get(), bytes.data() + done, size, &count, &position), "write", path_);
      done += count;
    }
  }

  /// Space is taken by each write. What can still fail is that a program holds the old file.
  void finish() override {
    if (temporary_.empty()) return;
    WindowsHandle old = openHandle(target_.c_str(), DELETE, OPEN_EXISTING, /*sharing=*/0);
    if (!old && GetLastError() != ERROR_FILE_NOT_FOUND) refuseToReplace(lastWindowsError());
  }

  void commit() override {
    if (temporary_.empty()) return;
    requireWindows(deleteWhenClosed(false), "write", path_);
    file_.reset();
    if (MoveFileExW(temporary_.c_str(), target_.c_str(), MOVEFILE_REPLACE_EXISTING)) return;
    std::error_code problem = lastWindowsError();
    DeleteFileW(temporary_.c_str());
    refuseToReplace(problem);
  }

 private:
  bool deleteWhenClosed(bool deletes) {
    FILE_DISPOSITION_INFO disposition{deletes};
    return SetFileInformationByHandle(file_.get(), FileDispositionInfo, &disposition, sizeof(disposition));
  }

  [[noreturn]] void refuseToReplace(const std::error_code& problem) const {
    fail(Code::Io, "cannot replace {}: {}; close any program that has it open, or name another output", path_,
         problem.default_error_condition().message());
  }

  std::string path_;
  std::filesystem::path target_;
  /// Empty for a device.
  std::filesystem::path temporary_;
  WindowsHandle file_;
};

}  // namespace

SourcePtr openFile(const std::string& path) {
  WindowsHandle file = openHandle(systemPath(path).c_str(), GENERIC_READ, OPEN_EXISTING);
  BY_HANDLE_FILE_INFORMATION facts{};
  requireWindows(file && GetFileInformationByHandle(file.get(), &facts), "read", path);
  require(!(facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY), Code::Io, "{} is a folder, where a file is needed",
          path);
  return std::make_shared<FileSource>(path, std::move(file), uint64_t{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow);
}

std::unique_ptr<OutputFile> createFile(const std::string& path) {
  require(!path.empty(), Code::Io, "the name of the file to write is empty");
  return std::make_unique<AtomicFile>(path);
}

}  // namespace ptec
