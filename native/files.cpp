#include "ptec/files.h"

#include <cerrno>

#include "system.h"

namespace ptec {

void requireNo(const std::error_code& problem, std::string_view action, const std::string& path) {
  // The portable form has the same words on every system.
  if (problem) fail(Code::Io, "cannot {} {}: {}", action, path, problem.default_error_condition().message());
}

void requireIo(bool succeeded, std::string_view action, const std::string& path) {
  if (!succeeded) fail(Code::Io, "cannot {} {}: {}", action, path, std::strerror(errno));
}

Folder openFolder(const std::string& path) {
  Folder folder{.name = path, .open = [path](const std::string& file) { return openFile(path + '/' + file); }};
  std::error_code problem;
  std::filesystem::directory_iterator entry(systemPath(path), problem);
  for (; !problem && entry != std::filesystem::directory_iterator(); entry.increment(problem))
    folder.files.push_back(utf8Of(entry->path().filename()));
  requireNo(problem, "list", path);
  std::ranges::sort(folder.files);
  return folder;
}

}  // namespace ptec
