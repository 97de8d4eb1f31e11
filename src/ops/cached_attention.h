#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

constexpr std::string_view kCachedAttention = "llama::custom_sdpa";

/// The checked arguments of a call of `kCachedAttention`, whose tensors are [batch, position, head, element].
struct CachedAttention {
  explicit CachedAttention(const Kernel& k);

  /// How many keys, from the first on, the query in this row of the call attends to.
  int64_t keysSeenBy(int64_t query) const { return isCausal ? usedKeys - queryCount + query + 1 : usedKeys; }

  const float *queries, *keys, *values;
  /// Null, or a row of `cacheLength` for each query.
  const float* mask;
  float* result;
  int64_t batch, queryCount, heads, width, cacheLength, keyHeads;
  /// Without a mask, the cache is read only up to the last query's position.
  int64_t usedKeys;
  float scale;
  bool isCausal;
};

}  // namespace ptec
