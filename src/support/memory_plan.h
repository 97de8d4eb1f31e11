// Places tensors in one arena, reusing the memory of those that are no longer needed.
#pragma once

#include <cstdint>
#include <span>

namespace ptec {

/// Bytes in an arena. They are in use from instruction `first` to `last`, both included.
struct Allocation {
  uint64_t bytes = 0;
  size_t first = 0, last = 0;
  uint64_t offset = 0;
};

constexpr uint64_t kTensorAlignment = 64;

/// Sets the offsets so that allocations in use at the same time do not overlap. Gives the bytes needed.
uint64_t planMemory(std::span<Allocation> allocations);
uint64_t peakLiveBytes(std::span<const Allocation> allocations);

}  // namespace ptec
