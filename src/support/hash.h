#pragma once

#include "support/bytes.h"

namespace ptec {

constexpr size_t kContentKeyLength = 32;

/// A 128-bit hash of `bytes`, in hexadecimal.
std::string contentKey(Bytes bytes);

}  // namespace ptec
