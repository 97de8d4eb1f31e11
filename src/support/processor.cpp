#include "support/processor.h"

#ifdef __x86_64__
#include <cpuid.h>

namespace ptec {
namespace {

bool asksCpuidForAvx2() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
  // The operating system must save both halves of the vector registers.
  constexpr unsigned kBothHalves = 0b110;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  if ((a & kBothHalves) != kBothHalves) return false;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

}  // namespace

bool hasAvx2() {
  static const bool kHasIt = asksCpuidForAvx2();
  return kHasIt;
}

}  // namespace ptec
#endif
