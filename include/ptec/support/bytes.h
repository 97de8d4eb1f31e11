// Memory, and the byte-range interfaces through which the core does all its reading and writing.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ptec/support/error.h"

namespace ptec {

static_assert(std::endian::native == std::endian::little, "every format that ptec reads is little-endian");

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

inline Bytes bytesOf(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }
inline std::string_view textOf(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// Reads a number at `offset`, checking that it lies inside `bytes`.
template <class T>
T readScalar(Bytes bytes, uint64_t offset) {
  require(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset, Code::Format,
          "the data is cut short: {} bytes are needed at offset {} of {}", sizeof(T), offset, bytes.size());
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

template <class T>
void appendScalar(std::vector<uint8_t>& bytes, T value) {
  for (uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof(T)>>(value)) bytes.push_back(byte);
}

/// Vector kernels may read, but not use, this many bytes past the end of a tensor.
constexpr size_t kReadSlack = 128;

/// Uninitialised memory, aligned for any vector type and followed by `kReadSlack` readable bytes.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(uint64_t size);
  static Buffer copyOf(Bytes bytes);

  uint8_t* data() const { return memory_.get(); }
  size_t size() const { return size_; }
  MutableBytes bytes() const { return {data(), size_}; }

 private:
  struct Free {
    void operator()(uint8_t* memory) const;
  };
  std::unique_ptr<uint8_t, Free> memory_;
  size_t size_ = 0;
};

/// Immutable bytes that keep their owner alive, and are followed by `kReadSlack` readable bytes.
class Blob {
 public:
  Blob() = default;
  Blob(Buffer buffer);
  Blob(std::shared_ptr<const void> owner, Bytes bytes) : owner_(std::move(owner)), bytes_(bytes) {}

  const uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  Bytes bytes() const { return bytes_; }
  std::string_view text() const { return textOf(bytes_); }

  Blob slice(uint64_t offset, uint64_t size) const;
  /// These bytes, copied if their address is not a multiple of `alignment`.
  Blob aligned(size_t alignment) const;

 private:
  std::shared_ptr<const void> owner_;
  Bytes bytes_;
};

/// A file, or anything else that can be read by range.
class Source {
 public:
  explicit Source(std::string name) : name_(std::move(name)) {}
  virtual ~Source() = default;

  /// What to call this source in messages.
  const std::string& name() const { return name_; }
  virtual uint64_t size() const = 0;
  Blob read(uint64_t offset, uint64_t size) const;
  Blob readAll() const { return read(0, size()); }

 private:
  virtual Blob readInside(uint64_t offset, size_t size) const = 0;
  std::string name_;
};
using SourcePtr = std::shared_ptr<const Source>;

SourcePtr memorySource(std::string name, Blob contents);
/// `size` bytes of `whole`, from `start` on.
SourcePtr partOf(SourcePtr whole, std::string name, uint64_t start, uint64_t size);

/// A seekable destination. Bytes that are skipped over read as zero.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void write(uint64_t offset, Bytes bytes) = 0;
};

class MemorySink final : public Sink {
 public:
  void write(uint64_t offset, Bytes bytes) override;
  Bytes bytes() const { return contents_; }

 private:
  std::vector<uint8_t> contents_;
};

}  // namespace ptec
