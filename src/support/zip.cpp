#include "support/zip.h"

#include <libdeflate.h>

#include <algorithm>

#include "ptec/support/limits.h"
#include "support/checked.h"
#include "support/zip_format.h"

namespace ptec {
namespace {

constexpr uint64_t kLocalHeaderSize = 30, kDirectoryEntrySize = 46, kEndSize = 22, kEnd64Size = 56, kLocatorSize = 20;
constexpr uint16_t kStored = 0, kDeflated = 8, kEncryptedFlag = 1;
constexpr uint64_t kLargestDeflateRatio = 1032;

Blob readDirectory(const Source& source) {
  uint64_t tailSize = std::min<uint64_t>(source.size(), kLocatorSize + kEndSize + 0xffff);
  Blob tailBlob = source.read(source.size() - tailSize, tailSize);
  Bytes tail = tailBlob.bytes();
  for (auto end = static_cast<int64_t>(tailSize) - static_cast<int64_t>(kEndSize); end >= 0; --end) {
    if (readScalar<uint32_t>(tail, end) != kZipEnd) continue;
    if (std::cmp_greater_equal(end, kLocatorSize) &&
        readScalar<uint32_t>(tail, end - kLocatorSize) == kZipEnd64Locator) {
      Blob end64 = source.read(readScalar<uint64_t>(tail, end - kLocatorSize + 8), kEnd64Size);
      require(readScalar<uint32_t>(end64.bytes(), 0) == kZipEnd64, Code::Format,
              "{} is damaged: its ZIP64 record is missing", source.name());
      return source.read(readScalar<uint64_t>(end64.bytes(), 48), readScalar<uint64_t>(end64.bytes(), 40));
    }
    return source.read(readScalar<uint32_t>(tail, end + 16), readScalar<uint32_t>(tail, end + 12));
  }
  fail(Code::Format,
       "{} is cut short: it starts as a zip archive, but has no end ({} bytes); copy or download it again",
       source.name(), source.size());
}

/// Fields that overflow 32 bits are repeated, in this order, in an extra record.
void widenFields(ZipArchive::Entry& entry, Bytes extra) {
  for (uint64_t at = 0; at + 4 <= extra.size(); at += 4 + readScalar<uint16_t>(extra, at + 2)) {
    if (readScalar<uint16_t>(extra, at) != 1) continue;
    uint64_t next = at + 4;
    for (uint64_t* field : {&entry.size, &entry.storedSize, &entry.headerOffset}) {
      if (*field != UINT32_MAX) continue;
      *field = readScalar<uint64_t>(extra, next);
      next += sizeof(uint64_t);
    }
  }
}

bool inflate(Bytes compressed, MutableBytes plain) {
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  require(decompressor != nullptr, Code::Memory, "out of memory");
  return libdeflate_deflate_decompress(decompressor.get(), compressed.data(), compressed.size(), plain.data(),
                                       plain.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

bool ZipArchive::startsLikeZip(const Source& source) { return source.size() >= 4 && source.read(0, 2).text() == "PK"; }

ZipArchive::ZipArchive(SourcePtr source) : source_(std::move(source)) {
  Blob directory = readDirectory(*source_);
  for (uint64_t at = 0; at < directory.size();) {
    Bytes record = directory.bytes().subspan(at);
    require(record.size() >= kDirectoryEntrySize && readScalar<uint32_t>(record, 0) == kZipDirectoryEntry, Code::Format,
            "{} is damaged: its zip directory is unreadable; copy or download it again", name());
    Entry entry{.headerOffset = readScalar<uint32_t>(record, 42),
                .storedSize = readScalar<uint32_t>(record, 20),
                .size = readScalar<uint32_t>(record, 24),
                .crc = readScalar<uint32_t>(record, 16),
                .method = readScalar<uint16_t>(record, 10),
                .flags = readScalar<uint16_t>(record, 8)};
    Blob path = directory.slice(at + kDirectoryEntrySize, readScalar<uint16_t>(record, 28));
    Blob extra = directory.slice(at + kDirectoryEntrySize + path.size(), readScalar<uint16_t>(record, 30));
    widenFields(entry, extra.bytes());
    std::string normalized(path.text());
    std::ranges::replace(normalized, '\\', '/');
    entries_[normalized] = entry;
    at += kDirectoryEntrySize + path.size() + extra.size() + readScalar<uint16_t>(record, 32);
  }
}

const ZipArchive::Entry& ZipArchive::entry(std::string_view path) const {
  auto found = entries_.find(path);
  require(found != entries_.end(), Code::Format, "{} is incomplete: it has no {}; save the model again", name(), path);
  return found->second;
}

uint64_t ZipArchive::dataOffset(std::string_view path) const {
  const Entry& entry = this->entry(path);
  require(!(entry.flags & kEncryptedFlag) && (entry.method == kStored || entry.method == kDeflated), Code::Unsupported,
          "{} in {} is encrypted, or compressed with something other than deflate; zip it again without", path, name());
  Blob header = source_->read(entry.headerOffset, kLocalHeaderSize);
  require(readScalar<uint32_t>(header.bytes(), 0) == kZipLocalHeader, Code::Format,
          "{} is damaged: {} has no header; copy or download it again", name(), path);
  return entry.headerOffset + kLocalHeaderSize + readScalar<uint16_t>(header.bytes(), 26) +
         readScalar<uint16_t>(header.bytes(), 28);
}

SourcePtr ZipArchive::open(std::string_view path) const {
  std::string title = format("{} in {}", path, name());
  if (entry(path).method != kStored) return memorySource(std::move(title), read(path));
  return partOf(source_, std::move(title), dataOffset(path), entry(path).size);
}

Blob ZipArchive::read(std::string_view path) const {
  const Entry& entry = this->entry(path);
  auto intact = [&](bool holds, std::string_view fault) {
    require(holds, Code::Format, "{} is damaged: {} {}; copy or download it again", name(), path, fault);
  };
  Blob contents = source_->read(dataOffset(path), entry.storedSize);
  if (entry.method == kDeflated) {
    intact(entry.size / kLargestDeflateRatio <= entry.storedSize, "claims an impossible size");
    limitInflation(entry.size, format("{} in {}", path, name()));
    Buffer plain(entry.size);
    intact(inflate(contents.bytes(), plain.bytes()), "cannot be decompressed");
    contents = std::move(plain);
  }
  intact(contents.size() == entry.size, "has the wrong size");
  intact(libdeflate_crc32(0, contents.data(), contents.size()) == entry.crc, "fails its checksum");
  return contents;
}

}  // namespace ptec
