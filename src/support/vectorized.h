// Lets a plain loop use the widest vectors that give the same bits on every host.
#pragma once

#include "support/processor.h"

namespace ptec {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto withAvx2(Loop loop) {
  return loop();
}
#endif

/// Runs `loop`, compiled for AVX2 if the processor has that. Other hosts, WebAssembly among them, get only one copy.
/// Capture by value: any store might change what a reference refers to, so such a loop is not vectorized.
template <class Loop>
auto vectorized(Loop loop) {
#ifdef __x86_64__
  if (hasAvx2()) return withAvx2(loop);
#endif
  return loop();
}

}  // namespace ptec
