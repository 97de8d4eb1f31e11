#include "backends/xnnpack/delegate/weights_cache.h"

#include "support/hash.h"

namespace ptec::xnn {

WeightsCache::WeightsCache() {
  using Key = const xnn_weights_cache_look_up_key*;
  static constexpr auto kSelf = [](void* context) { return static_cast<WeightsCache*>(context); };
  provider_ = {
      .context = this,
      .look_up = [](void*, Key) { return SIZE_MAX; },
      .reserve_space = [](void* context, size_t bytes) { return kSelf(context)->reserve(bytes); },
      .look_up_or_insert = [](void* context, Key, void*, size_t bytes) { return kSelf(context)->keep(bytes); },
      .is_finalized = [](void*) { return true; },
      .offset_to_addr = [](void* context, size_t index) -> void* { return kSelf(context)->kept_[index].data(); },
      .delete_cache = [](void*) { return xnn_status_success; },
  };
}

void* WeightsCache::reserve(size_t bytes) noexcept {
  try {
    pending_ = Buffer(bytes);
  } catch (const Error&) {
    return nullptr;  // XNNPACK reports this, and an exception must not pass through it.
  }
  return pending_.data();
}

size_t WeightsCache::keep(size_t bytes) noexcept {
  auto [entry, isNew] = positions_.try_emplace(contentKey(pending_.bytes().first(bytes)), kept_.size());
  if (isNew) kept_.push_back(std::move(pending_));
  pending_ = {};
  return entry->second;
}

}  // namespace ptec::xnn
