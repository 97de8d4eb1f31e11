#include "support/hash.h"

#ifdef __wasm_simd128__
// xxHash reaches WebAssembly's vectors through this header, but would include it inside extern "C".
#include <arm_neon.h>
#endif

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptec {

std::string contentKey(Bytes bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format("{:016x}{:016x}", hash.high64, hash.low64);
}

uint64_t checksum(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace ptec
