#pragma once

#include "ptec/support/bytes.h"

namespace ptec {

/// Writes a ZIP64 archive whose entries are not compressed, and are aligned so that they can be mapped.
class ZipWriter {
 public:
  explicit ZipWriter(Sink& sink) : sink_(sink) {}

  /// The entry's contents are `parts`, one after another.
  void add(std::string_view path, std::span<const Bytes> parts);
  /// Writes the directory, and gives the archive's size.
  uint64_t finish();

 private:
  void append(Bytes bytes);

  Sink& sink_;
  uint64_t end_ = 0, count_ = 0;
  std::vector<uint8_t> directory_;
};

}  // namespace ptec
