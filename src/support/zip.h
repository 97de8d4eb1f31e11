#pragma once

#include <map>

#include "ptec/support/bytes.h"

namespace ptec {

/// A zip archive, read by range. Knows ZIP64 and deflate, and checks each entry's CRC when it is read.
class ZipArchive {
 public:
  struct Entry {
    uint64_t headerOffset = 0, storedSize = 0, size = 0;
    uint32_t crc = 0;
    uint16_t method = 0, flags = 0;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  explicit ZipArchive(SourcePtr source);
  static bool startsLikeZip(const Source& source);

  const std::string& name() const { return source_->name(); }
  const Entries& entries() const { return entries_; }
  bool contains(std::string_view path) const { return entries_.contains(path); }
  const Entry& entry(std::string_view path) const;
  Blob read(std::string_view path) const;
  /// An entry that is an archive itself, to be read by range. Its own entries' CRCs protect it.
  SourcePtr open(std::string_view path) const;

 private:
  uint64_t dataOffset(std::string_view path) const;

  SourcePtr source_;
  Entries entries_;
};

}  // namespace ptec
