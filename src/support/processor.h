#pragma once

namespace ptec {

#ifdef __x86_64__
/// As `__builtin_cpu_supports("avx2")`, which Zig cannot link.
bool hasAvx2();
#endif

}  // namespace ptec
