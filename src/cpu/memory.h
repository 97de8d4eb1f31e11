// Memory for packed weights and for intermediate tensors.
#pragma once

#include <map>

#include "ptec/runtime/delegate.h"
#include "support/checked.h"

namespace ptec::cpu {

constexpr uint64_t kCacheLine = 64;

/// Memory for something large and long-lived, on huge pages where the system has them.
class LargeBuffer {
 public:
  explicit LargeBuffer(uint64_t size);
  uint8_t* data() const { return start_; }
  uint64_t size() const { return size_; }

 private:
  Buffer memory_;
  uint8_t* start_;
  uint64_t size_;
};

/// Hands out memory for packed weights, which lasts as long as the arena.
class WeightArena {
 public:
  explicit WeightArena(MemoryBudget& budget) : budget_(budget) {}
  template <class T>
  T* allocate(uint64_t count) {
    return reinterpret_cast<T*>(allocateBytes(checkedMul<uint64_t>(count, sizeof(T))));
  }
  template <class T>
  const T* copyOf(const std::vector<T>& items) {
    T* copy = allocate<T>(items.size());
    std::ranges::copy(items, copy);
    return copy;
  }

 private:
  uint8_t* allocateBytes(uint64_t count);

  MemoryBudget& budget_;
  std::vector<LargeBuffer> blocks_;
  uint64_t usedOfLastBlock_ = 0;
  uint64_t totalBytes_ = 0;
};

/// Hands out offsets in the lowest gap that fits, which keeps a chain of layers in the same few cached blocks.
class FirstFitAllocator {
 public:
  uint64_t take(uint64_t bytes);
  void release(uint64_t offset);

  uint64_t peak = 0;

 private:
  static constexpr uint64_t kEndless = UINT64_MAX;
  /// Ends by their starts. Searching the gaps stays quick however many blocks are taken.
  std::map<uint64_t, uint64_t> blocks_, gaps_{{0, kEndless}};
};

/// The memory for intermediate tensors. A program's subgraphs never run at the same time, so they share one.
class Workspace {
 public:
  explicit Workspace(MemoryBudget& budget) : budget_(budget) {}
  /// May move the memory.
  void reserve(uint64_t bytes);
  uint8_t* data() const { return memory_.data(); }

 private:
  MemoryBudget& budget_;
  LargeBuffer memory_{0};
};

}  // namespace ptec::cpu
