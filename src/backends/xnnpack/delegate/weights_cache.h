#pragma once

#include <xnnpack.h>

#include <map>

#include "ptec/support/bytes.h"

namespace ptec::xnn {

/// Keeps one copy of equal packed weights. XNNPACK's own cache knows weights by their address, so it would need the
/// unpacked ones to stay in memory, and it moves as it grows.
class WeightsCache {
 public:
  WeightsCache();
  WeightsCache(const WeightsCache&) = delete;
  xnn_weights_cache_t handle() { return &provider_; }

 private:
  void* reserve(size_t bytes) noexcept;
  size_t keep(size_t bytes) noexcept;

  xnn_weights_cache_provider provider_{};
  Buffer pending_;
  std::vector<Buffer> kept_;
  std::map<std::string, size_t> positions_;
};

}  // namespace ptec::xnn
