#include "damage.h"

#include <algorithm>

#include "ptec/files.h"
#include "runtime/checksums.h"
#include "support/zip.h"
#include "support/zip_writer.h"

namespace ptec::fuzz {

SourcePtr sourceOf(std::string_view contents) { return memorySource("the file", Buffer::copyOf(bytesOf(contents))); }

std::string repositoryFile(std::string_view path) {
  return std::string(openFile(format("{}/{}", PTEC_ROOT, path))->readAll().text());
}

Entries unzipped(std::string_view archive) {
  ZipArchive zip(sourceOf(archive));
  Entries entries;
  for (const auto& [path, entry] : zip.entries()) entries[path] = zip.read(path).text();
  return entries;
}

std::string zipped(const Entries& entries) {
  MemorySink file;
  ZipWriter zip(file);
  for (const auto& [path, contents] : entries) zip.add(path, std::array{bytesOf(contents)});
  zip.finish();
  return std::string(textOf(file.bytes()));
}

std::string& entryEnding(Entries& entries, std::string_view ending) {
  auto found = std::ranges::find_if(entries, [&](const auto& entry) { return entry.first.ends_with(ending); });
  require(found != entries.end(), Code::Internal, "no entry ends in {}", ending);
  return found->second;
}

std::string withoutChecksums(std::string_view file) {
  std::string result(file);
  for (std::string_view word : {kProgramChecksumsKey, kDataChecksumsKey, kChecksumsMarker}) {
    if (size_t at = result.rfind(word); at != std::string::npos) result[at] = '-';
  }
  return result;
}

void mutateToken(std::string& text, std::mt19937& random) {
  constexpr std::string_view kAwkward[] = {"0",
                                           "1",
                                           "2",
                                           "3",
                                           "-1",
                                           "-7",
                                           "17",
                                           "65536",
                                           "2147483647",
                                           "4294967296",
                                           "9223372036854775807",
                                           "-9223372036854775808"};
  constexpr std::string_view kDigits = "0123456789", kLetters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  if (text.find_first_of(kDigits) == std::string::npos) return;
  auto pick = [&](std::string_view characters) {
    size_t start = text.find_first_of(characters, random() % text.size());
    if (start == std::string::npos) start = text.find_first_of(characters);
    start = text.find_last_not_of(characters, start) + 1;
    return std::pair(start, text.find_first_not_of(characters, start) - start);
  };
  bool isNumber = random() % 3 > 0;
  auto [start, length] = pick(isNumber ? kDigits : kLetters);
  auto [otherStart, otherLength] = pick(kLetters);
  text.replace(start, length,
               isNumber ? std::string(kAwkward[random() % std::size(kAwkward)]) : text.substr(otherStart, otherLength));
}

void mutateFields(std::string& bytes, std::mt19937& random) {
  for (size_t changes = bytes.empty() ? 0 : 1 + random() % 3; changes > 0; --changes) {
    // Most fields are small numbers in the low byte of a word.
    size_t at = random() % bytes.size();
    if (random() % 4 > 0) at -= at % 4;
    uint64_t old = static_cast<uint8_t>(bytes[at]);
    std::array<uint64_t, 6> choices{0, 0xFF, old + 1, old - 1, old ^ (1U << random() % 8), random() % 32};
    bytes[at] = static_cast<char>(choices[random() % choices.size()]);
  }
}

}  // namespace ptec::fuzz
