// The libraries compute in float32, whatever they read and write.
#pragma once

#include <algorithm>

#include "device.h"

namespace cuda_host {

struct Elements {
  Elements(const void* data, size_t count, bool isHalf) : data(const_cast<void*>(data)), count(count), isHalf(isHalf) {
    demandDeviceMemory(data, bytes());
  }

  std::vector<float> read() const {
    if (isHalf) return {static_cast<_Float16*>(data), static_cast<_Float16*>(data) + count};
    return {static_cast<float*>(data), static_cast<float*>(data) + count};
  }

  void write(const std::vector<float>& values) const {
    if (isHalf) std::ranges::copy(values, static_cast<_Float16*>(data));
    if (!isHalf) std::ranges::copy(values, static_cast<float*>(data));
  }

  void demandApartFrom(const Elements& other) const {
    auto start = reinterpret_cast<uintptr_t>(data);
    auto otherStart = reinterpret_cast<uintptr_t>(other.data);
    demand(start + bytes() <= otherStart || otherStart + other.bytes() <= start,
           "a result must not overlap an operand");
  }

  size_t bytes() const { return count * (isHalf ? 2 : 4); }

  void* data;
  size_t count;
  bool isHalf;
};

inline void demandPlainScales(const void* alpha, const void* beta) {
  demand(*static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0,
         "the host takes only alpha 1 and beta 0");
}

}  // namespace cuda_host
