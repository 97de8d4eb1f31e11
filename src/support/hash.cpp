#include "support/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptec {

std::string contentKey(Bytes bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace ptec
