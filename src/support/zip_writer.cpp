#include "support/zip_writer.h"

#include <libdeflate.h>

#include "support/checked.h"
#include "support/zip_format.h"

namespace ptec {
namespace {

constexpr uint16_t kVersion = 45, kUtf8Names = 1 << 11, kZip64Field = 1, kPaddingField = 0x4246;
/// 1 January 1980, so that equal contents give equal archives.
constexpr uint16_t kDate = 0x21;
/// Says that the real value is in a ZIP64 field.
constexpr uint32_t kWide = UINT32_MAX;
constexpr uint16_t kNone = 0;
constexpr uint64_t kEntryAlignment = 64;

void put(std::vector<uint8_t>& bytes, auto... fields) { (appendScalar(bytes, fields), ...); }

}  // namespace

void ZipWriter::append(Bytes bytes) {
  if (!bytes.empty()) sink_.write(end_, bytes);
  end_ += bytes.size();
}

void ZipWriter::add(std::string_view path, std::span<const Bytes> parts) {
  constexpr uint16_t kLocalFixedSize = 30, kFieldHeader = 4, kLocalZip64 = 16, kDirectoryZip64 = 24;
  uint32_t crc = 0;
  uint64_t size = 0;
  for (Bytes part : parts) {
    if (!part.empty()) crc = libdeflate_crc32(crc, part.data(), part.size());
    size += part.size();
  }
  auto describe = [&](std::vector<uint8_t>& bytes, uint16_t extraSize) {
    put(bytes, kVersion, kUtf8Names, kNone, kNone, kDate, crc, kWide, kWide, narrow<uint16_t>(path.size()), extraSize);
  };

  put(directory_, kZipDirectoryEntry, kVersion);
  describe(directory_, kFieldHeader + kDirectoryZip64);
  put(directory_, kNone, kNone, kNone, uint32_t{0}, kWide);
  directory_.insert(directory_.end(), path.begin(), path.end());
  put(directory_, kZip64Field, kDirectoryZip64, size, size, end_);
  ++count_;

  constexpr uint16_t kFields = 2 * kFieldHeader + kLocalZip64;
  uint64_t start = end_ + kLocalFixedSize + path.size() + kFields;
  auto padding = static_cast<uint16_t>(alignUp(start, kEntryAlignment) - start);
  std::vector<uint8_t> header;
  put(header, kZipLocalHeader);
  describe(header, kFields + padding);
  header.insert(header.end(), path.begin(), path.end());
  put(header, kZip64Field, kLocalZip64, size, size, kPaddingField, padding);
  header.resize(header.size() + padding);
  append(header);
  for (Bytes part : parts) append(part);
}

uint64_t ZipWriter::finish() {
  constexpr uint64_t kEnd64Rest = 44;
  constexpr uint32_t kDisk = 0, kDisks = 1;
  constexpr uint16_t kMany = UINT16_MAX;
  uint64_t size = directory_.size();
  put(directory_, kZipEnd64, kEnd64Rest, kVersion, kVersion, kDisk, kDisk, count_, count_, size, end_);
  put(directory_, kZipEnd64Locator, kDisk, end_ + size, kDisks);
  put(directory_, kZipEnd, kNone, kNone, kMany, kMany, kWide, kWide, kNone);
  append(directory_);
  return end_;
}

}  // namespace ptec
