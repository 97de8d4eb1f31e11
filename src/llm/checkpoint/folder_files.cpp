#include "llm/checkpoint/folder_files.h"

#include "compiler/import/file_kind.h"

namespace ptec::llm {

SourcePtr openIn(const Folder& folder, const std::string& file) {
  require(folder.has(file), Code::Io, "{} has no {}; download that file into the folder", folder.name, file);
  SourcePtr source = folder.open(file);
  FileKind kind = identify(source);
  // A chat template may well look like HTML.
  bool isPage = kind == FileKind::Html && !file.ends_with(".jinja");
  if (isPage || kind == FileKind::LfsPointer || kind == FileKind::Empty || kind == FileKind::Gguf)
    refuseAsModel(*source, kind);
  return source;
}

std::string readTextIn(const Folder& folder, const std::string& file) {
  constexpr uint64_t kLongestText = 100'000'000;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  SourcePtr source = openIn(folder, file);
  require(source->size() <= kLongestText, Code::Unsupported, "{} has {}, and the limit for such a file is {}",
          source->name(), formatBytes(source->size()), formatBytes(kLongestText));
  Blob contents = source->readAll();
  std::string_view text = contents.text();
  require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"), Code::Format,
          "{} is in UTF-16; save it as UTF-8", source->name());
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return std::string(text);
}

JsonDocument readJsonIn(const Folder& folder, const std::string& file) {
  return {readTextIn(folder, file), format("{} in {}", file, folder.name)};
}

}  // namespace ptec::llm
