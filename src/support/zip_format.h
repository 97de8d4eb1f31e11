// The signatures that start each record of a zip archive.
#pragma once

#include <cstdint>

namespace ptec {

constexpr uint32_t kZipLocalHeader = 0x04034b50;
constexpr uint32_t kZipDirectoryEntry = 0x02014b50;
constexpr uint32_t kZipEnd = 0x06054b50;
constexpr uint32_t kZipEnd64 = 0x06064b50;
constexpr uint32_t kZipEnd64Locator = 0x07064b50;

}  // namespace ptec
