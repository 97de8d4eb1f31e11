#pragma once

#include "ptec/support/bytes.h"

namespace ptec {

constexpr size_t kContentKeyLength = 32;

/// A 128-bit hash of `bytes`, in hexadecimal.
std::string contentKey(Bytes bytes);
/// XXH3's 64 bits, which files store.
uint64_t checksum(Bytes bytes);

}  // namespace ptec
