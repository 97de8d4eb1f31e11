#include "ptec/support/bytes.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "ptec/support/limits.h"
#include "support/checked.h"
#include "support/interruption.h"

namespace ptec {
namespace {

constexpr size_t kAlignment = 64;

/// The byte before the result holds its distance from what `malloc` gave. glibc's `aligned_alloc` cannot reuse a freed
/// block for the next of the same size, so reading weights in pieces would take memory for each piece.
uint8_t* allocateAligned(size_t size) {
  auto* block = static_cast<uint8_t*>(std::malloc(size + kAlignment));
  if (!block) return nullptr;
  size_t distance = kAlignment - reinterpret_cast<uintptr_t>(block) % kAlignment;
  block[distance - 1] = static_cast<uint8_t>(distance);
  return block + distance;
}

class Window final : public Source {
 public:
  Window(std::string name, SourcePtr whole, uint64_t start, uint64_t size)
      : Source(std::move(name)), whole_(std::move(whole)), start_(start), size_(size) {}
  uint64_t size() const override { return size_; }

 private:
  Blob readInside(uint64_t offset, size_t size) const override { return whole_->read(start_ + offset, size); }
  SourcePtr whole_;
  uint64_t start_, size_;
};

class MemorySource final : public Source {
 public:
  MemorySource(std::string name, Blob contents) : Source(std::move(name)), contents_(std::move(contents)) {}
  uint64_t size() const override { return contents_.size(); }

 private:
  Blob readInside(uint64_t offset, size_t size) const override { return contents_.slice(offset, size); }
  Blob contents_;
};

}  // namespace

Buffer::Buffer(uint64_t size) {
  limitAllocation(size);
  if (size < std::numeric_limits<size_t>::max() - kReadSlack - kAlignment) {
    size_ = static_cast<size_t>(size);
    memory_.reset(allocateAligned(size_ + kReadSlack));
  }
  require(memory_ != nullptr, Code::Memory, "out of memory: {} could not be allocated", formatBytes(size));
  std::memset(data() + size_, 0, kReadSlack);
}

Buffer Buffer::copyOf(Bytes bytes) {
  Buffer copy(bytes.size());
  std::ranges::copy(bytes, copy.data());
  return copy;
}

void Buffer::Free::operator()(uint8_t* memory) const { std::free(memory - memory[-1]); }

Blob::Blob(Buffer buffer) : bytes_(buffer.bytes()) { owner_ = std::make_shared<Buffer>(std::move(buffer)); }

Blob Blob::slice(uint64_t offset, uint64_t size) const {
  require(offset <= bytes_.size() && size <= bytes_.size() - offset, Code::Format,
          "{} bytes at offset {} lie outside the {} bytes that should hold them", size, offset, bytes_.size());
  return {owner_, bytes_.subspan(offset, size)};
}

Blob Blob::aligned(size_t alignment) const {
  return reinterpret_cast<uintptr_t>(data()) % alignment == 0 ? *this : Blob(Buffer::copyOf(bytes_));
}

Blob Source::read(uint64_t offset, uint64_t size) const {
  uint64_t total = this->size();
  require(offset <= total && size <= total - offset, Code::Format,
          "{} is cut short or damaged: it has {} bytes, but {} are needed at offset {}; copy or download it again",
          name_, total, size, offset);
  require(std::in_range<size_t>(size), Code::Memory, "{} has a part of {}, which is more than this build can address",
          name_, formatBytes(size));
  checkForInterruption();
  return readInside(offset, static_cast<size_t>(size));
}

SourcePtr memorySource(std::string name, Blob contents) {
  return std::make_shared<MemorySource>(std::move(name), std::move(contents));
}

SourcePtr partOf(SourcePtr whole, std::string name, uint64_t start, uint64_t size) {
  require(start <= whole->size() && size <= whole->size() - start, Code::Format, "{} is cut short", whole->name());
  return std::make_shared<Window>(std::move(name), std::move(whole), start, size);
}

void MemorySink::write(uint64_t offset, Bytes bytes) {
  auto end = narrow<size_t>(offset + bytes.size());
  if (end > contents_.size()) contents_.resize(end);
  std::ranges::copy(bytes, contents_.data() + offset);
}

}  // namespace ptec
