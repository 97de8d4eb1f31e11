// Checksums over every byte of a .pte or .ptd.
//
// They are named data at the very end of the file: a `ChecksummedPart` for each stretch that was written, then the
// number of parts and a marker. The bytes between parts are zeros. The marker lets a reader check the header before it
// parses it, and the key in that header shows when the marker itself has been damaged or cut off.
#pragma once

#include "ptec/support/bytes.h"

namespace ptec {

/// Two keys, because the stock runtime refuses a key that is in both files.
constexpr std::string_view kProgramChecksumsKey = "ptec.checksums", kDataChecksumsKey = "ptec.data_checksums";
/// Its last character is the version.
constexpr std::string_view kChecksumsMarker = "ptecsum1";

struct ChecksummedPart {
  uint64_t offset, size, hash;
};

/// Takes the checksum of each part that is written through it. No byte may be written twice.
class ChecksummingSink final : public Sink {
 public:
  explicit ChecksummingSink(Sink& file) : file_(file) {}
  void write(uint64_t offset, Bytes bytes) override;

  /// The size that the checksums will have once a header of `headerBytes` has been written too.
  uint64_t checksumBytes(uint64_t headerBytes) const;
  /// Ends the file with the checksums.
  void finish(uint64_t offset);

 private:
  Sink& file_;
  std::vector<ChecksummedPart> parts_;
};

class BackgroundChecks;

/// Checks each part of a file when it is first read, so that loading reads the file only once.
/// A file without checksums is passed through.
class CheckedSource final : public Source {
 public:
  explicit CheckedSource(SourcePtr file);
  uint64_t size() const override { return file_->size(); }

  /// For a file whose header has the key of the checksums.
  void requireChecksums() const;
  /// Until `finishChecks`, large parts are handed out while another thread is still checking them.
  void checkInBackground() const { mayDefer_ = true; }
  /// Returns once every byte has been checked, whether it was read or not.
  void finishChecks() const;

 private:
  Blob readInside(uint64_t offset, size_t size) const override;
  /// `padded` is the part with the zeros after it.
  void checkPart(size_t index, const Blob& padded) const;
  void requireIntact(bool isIntact) const;
  /// Where the zeros after a part end.
  uint64_t endOf(size_t part) const { return part + 1 < parts_.size() ? parts_[part + 1].offset : checksumsOffset_; }

  SourcePtr file_;
  std::vector<ChecksummedPart> parts_;
  uint64_t checksumsOffset_ = 0;
  mutable std::vector<bool> isChecked_;
  mutable bool mayDefer_ = false;
  mutable std::shared_ptr<BackgroundChecks> background_;
};

}  // namespace ptec
