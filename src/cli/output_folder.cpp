#include "cli/output_folder.h"

#include "ptec/support/npy.h"

namespace ptec {
namespace {

/// The N of a name that is PREFIX, N and SUFFIX, spelled as `saveOutputs` spells it.
std::optional<size_t> numberInName(std::string_view name, std::string_view prefix, std::string_view suffix) {
  if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) return std::nullopt;
  std::string_view digits = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
  int64_t number = 0;
  if (!parseNumber(digits, number) || number < 0 || number > INT32_MAX || format("{}", number) != digits)
    return std::nullopt;
  return static_cast<size_t>(number);
}

/// The earlier outputs that no new one replaces, each folder that holds nothing else coming after its files.
std::vector<std::string> staleEntries(Host& host, const std::string& root,
                                      const std::vector<std::vector<OwnedTensor>>& calls) {
  std::vector<std::string> stale;
  for (const std::string& folderName : host.list(root)) {
    std::string folder = format("{}/{}", root, folderName);
    std::optional<size_t> call = numberInName(folderName, "call_", "");
    if (!call || host.entryAt(folder) != Host::Entry::Folder) continue;
    bool isNeeded = *call < calls.size();
    size_t replaced = isNeeded ? calls[*call].size() : 0;
    for (const std::string& name : host.list(folder)) {
      std::string path = format("{}/{}", folder, name);
      std::optional<size_t> output = numberInName(name, "output_", ".npy");
      if (output && *output >= replaced && host.entryAt(path) == Host::Entry::File) {
        stale.push_back(path);
      } else {
        isNeeded = true;
      }
    }
    if (!isNeeded) stale.push_back(folder);
  }
  return stale;
}

}  // namespace

void saveOutputs(Host& host, const std::string& root, const std::vector<std::vector<OwnedTensor>>& calls) {
  require(!root.empty(), Code::Usage, "--output-dir needs the name of a folder");
  std::vector<std::unique_ptr<OutputFile>> files;
  for (size_t k = 0; k < calls.size(); ++k) {
    std::string folder = format("{}/call_{}", root, k);
    host.makeFolder(folder);
    for (size_t i = 0; i < calls[k].size(); ++i) {
      OutputFile& file = *files.emplace_back(host.create(format("{}/output_{}.npy", folder, i)));
      writeNpy(calls[k][i].view(), file);
      file.finish();
    }
  }
  host.remove(staleEntries(host, root, calls));
  for (const std::unique_ptr<OutputFile>& file : files) file->commit();
}

}  // namespace ptec
