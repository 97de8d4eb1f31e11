#include "runtime/checksums.h"

#include <algorithm>

#include "runtime/background_checks.h"
#include "support/hash.h"

namespace ptec {
namespace {

/// Bounds what a small read has to check.
constexpr uint64_t kLargestPart = 1 << 20;
constexpr uint64_t kTrailerBytes = sizeof(uint64_t) + kChecksumsMarker.size();

/// It depends on the offset too, or a part of zeros would match a little further on.
uint64_t hashOfPart(uint64_t offset, Bytes bytes) { return checksum(bytes) + offset; }

}  // namespace

void ChecksummingSink::write(uint64_t offset, Bytes bytes) {
  for (size_t done = 0; done < bytes.size(); done += kLargestPart) {
    Bytes part = bytes.subspan(done, std::min<size_t>(bytes.size() - done, kLargestPart));
    parts_.push_back({offset + done, part.size(), hashOfPart(offset + done, part)});
  }
  file_.write(offset, bytes);
}

uint64_t ChecksummingSink::checksumBytes(uint64_t headerBytes) const {
  uint64_t headerParts = (headerBytes + kLargestPart - 1) / kLargestPart;
  return (parts_.size() + headerParts) * sizeof(ChecksummedPart) + kTrailerBytes;
}

void ChecksummingSink::finish(uint64_t offset) {
  std::ranges::sort(parts_, {}, &ChecksummedPart::offset);
  std::vector<uint8_t> bytes;
  for (const ChecksummedPart& part : parts_) appendScalar(bytes, part);
  appendScalar<uint64_t>(bytes, parts_.size());
  bytes.insert(bytes.end(), kChecksumsMarker.begin(), kChecksumsMarker.end());
  file_.write(offset, bytes);
}

CheckedSource::CheckedSource(SourcePtr file) : Source(file->name()), file_(std::move(file)) {
  if (file_->size() < kTrailerBytes) return;
  uint64_t trailerOffset = file_->size() - kTrailerBytes;
  Blob trailer = file_->read(trailerOffset, kTrailerBytes);
  std::string_view marker = trailer.text().substr(sizeof(uint64_t));
  if (!marker.starts_with(kChecksumsMarker.substr(0, kChecksumsMarker.size() - 1))) return;
  require(marker == kChecksumsMarker, Code::Format,
          "{} is damaged, or has the checksums of a newer ptec; copy it again, or upgrade ptec", name());

  auto count = readScalar<uint64_t>(trailer.bytes(), 0);
  requireIntact(count > 0 && count <= trailerOffset / sizeof(ChecksummedPart));
  checksumsOffset_ = trailerOffset - count * sizeof(ChecksummedPart);
  Blob table = file_->read(checksumsOffset_, trailerOffset - checksumsOffset_);
  parts_.resize(count);
  std::memcpy(parts_.data(), table.data(), table.size());
  isChecked_.resize(count);
  requireIntact(parts_[0].offset == 0);
  for (size_t i = 0; i < parts_.size(); ++i)
    requireIntact(parts_[i].offset < endOf(i) && parts_[i].size <= endOf(i) - parts_[i].offset);
}

void CheckedSource::requireIntact(bool isIntact) const {
  require(isIntact, Code::Format, "{} is damaged: it does not match its checksums; copy, download or convert it again",
          name());
}

void CheckedSource::requireChecksums() const {
  require(!parts_.empty(), Code::Format,
          "{} is cut short or damaged: it does not end in its checksums; copy, download or convert it again", name());
}

void CheckedSource::finishChecks() const {
  if (background_) requireIntact(background_->finish());
  background_.reset();
  mayDefer_ = false;
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (!isChecked_[i]) read(parts_[i].offset, 1);
  }
}

void CheckedSource::checkPart(size_t index, const Blob& padded) const {
  constexpr uint64_t kWorthDeferring = 64 << 10;
  auto isIntact = [part = parts_[index], padded] {
    return hashOfPart(part.offset, padded.bytes().first(part.size)) == part.hash &&
           std::ranges::none_of(padded.bytes().subspan(part.size), std::identity());
  };
  if (mayDefer_ && parts_[index].size >= kWorthDeferring) {
    if (!background_) background_ = std::make_shared<BackgroundChecks>();
    background_->add(isIntact);
  } else {
    requireIntact(isIntact());
  }
  isChecked_[index] = true;
}

Blob CheckedSource::readInside(uint64_t offset, size_t size) const {
  if (size == 0 || offset >= checksumsOffset_) return file_->read(offset, size);
  auto partsUpTo = [&](uint64_t position) -> size_t {
    return std::ranges::upper_bound(parts_, position, {}, &ChecksummedPart::offset) - parts_.begin();
  };
  size_t first = partsUpTo(offset) - 1;
  size_t last = partsUpTo(offset + size - 1) - 1;
  uint64_t start = isChecked_[first] ? offset : parts_[first].offset;
  uint64_t end = std::max(offset + size, isChecked_[last] ? 0 : endOf(last));
  Blob blob = file_->read(start, end - start);
  for (size_t i = first; i <= last; ++i) {
    if (!isChecked_[i]) checkPart(i, blob.slice(parts_[i].offset - start, endOf(i) - parts_[i].offset));
  }
  return blob.slice(offset - start, size);
}

}  // namespace ptec
