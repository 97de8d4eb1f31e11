// The widest vector of the instruction set being compiled for. Every kernel has internal linkage and uses
// no library templates, so that the linker cannot mix up the copies made for different instruction sets.
// Kernels copy their struct of arguments to a local, which no store can alias, so that its fields stay in registers.
#pragma once

#if defined(__wasm_simd128__)
#include <wasm_simd128.h>
#elif defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "cpu/kernels/kernels.h"

#define PTEC_INLINE inline __attribute__((always_inline))
#define PTEC_UNROLL _Pragma("GCC unroll 32")
#define PTEC_KEEP_ROLLED _Pragma("GCC unroll 1")
// V8 moves all the loads of an unrolled loop to its start, and then runs out of registers.
#ifdef __wasm__
#define PTEC_UNROLL_NATIVELY PTEC_KEEP_ROLLED
#else
#define PTEC_UNROLL_NATIVELY PTEC_UNROLL
#endif

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see above

// A tile of sums, one row of a panel and one broadcast have to fit in the registers.
// A test defines PTEC_PORTABLE to run AVX-512's shapes on plain arithmetic.
#if defined(__AVX512F__) || defined(PTEC_PORTABLE)
constexpr size_t kLanes = 16, kTileRows = 6, kTileVectors = 4;
#elif defined(__AVX2__)
constexpr size_t kLanes = 8, kTileRows = 6, kTileVectors = 2;
#elif defined(__aarch64__)
constexpr size_t kLanes = 4, kTileRows = 5, kTileVectors = 4;
#else
constexpr size_t kLanes = 4, kTileRows = 4, kTileVectors = 2;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Bits = int __attribute__((vector_size(4 * kLanes)));
using UnsignedBits = unsigned __attribute__((vector_size(4 * kLanes)));
/// Sixteen bits for each lane.
using HalfBits = unsigned short __attribute__((vector_size(2 * kLanes)));

template <class V = Vec>
PTEC_INLINE V load(const void* source) {
  V v;
  __builtin_memcpy(&v, source, sizeof(v));
  return v;
}

template <class V>
PTEC_INLINE void store(void* target, V v) {
  __builtin_memcpy(target, &v, sizeof(v));
}

/// Stores the first `count` lanes, or all of them if there are fewer.
PTEC_INLINE void storeSome(float* target, Vec v, size_t count) {
  if (count >= kLanes) return store(target, v);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(target, (1U << count) - 1, v);
#else
  PTEC_UNROLL
  for (size_t i = 0; i + 1 < kLanes; ++i) {
    if (i < count) target[i] = v[i];
  }
#endif
}

/// `x` in every lane. Subtracting 0 keeps a -0, which adding would not.
PTEC_INLINE Vec splat(float x) { return x - Vec{}; }

/// a * b + c
PTEC_INLINE Vec madd(Vec a, Vec b, Vec c) {
#if defined(__wasm_relaxed_simd__)
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}
PTEC_INLINE Vec madd(Vec a, float b, Vec c) { return madd(a, splat(b), c); }
PTEC_INLINE Vec madd(Vec a, Vec b, float c) { return madd(a, b, splat(c)); }

/// Both keep a NaN in `x`.
PTEC_INLINE Vec atLeast(Vec x, Vec low) { return x < low ? low : x; }
PTEC_INLINE Vec atMost(Vec x, Vec high) { return high < x ? high : x; }

PTEC_INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
PTEC_INLINE size_t vectorsFor(size_t count) { return (count + kLanes - 1) / kLanes; }

/// Into the second level of the cache. WebAssembly has no way to prefetch.
PTEC_INLINE void prefetchForLater([[maybe_unused]] const void* address) {
#ifndef __wasm__
  __builtin_prefetch(address, /*rw=*/0, /*locality=*/2);
#endif
}

/// For a loop that reads weights once and in order, `bytes` at a time. The processor's own guess does not reach far
/// enough ahead to keep up with it.
PTEC_INLINE void prefetchAhead([[maybe_unused]] const void* position, [[maybe_unused]] size_t bytes) {
#ifndef __wasm__
  constexpr size_t kLine = 64, kDistance = 2048;
  PTEC_UNROLL
  for (size_t i = 0; i < bytes; i += kLine) __builtin_prefetch(static_cast<const char*>(position) + kDistance + i);
#endif
}

PTEC_INLINE Bits bitsOf(Vec x) { return __builtin_bit_cast(Bits, x); }
PTEC_INLINE Vec fromBits(Bits bits) { return __builtin_bit_cast(Vec, bits); }
PTEC_INLINE Vec toFloats(Bits integers) { return __builtin_convertvector(integers, Vec); }
PTEC_INLINE Vec magnitude(Vec x) { return fromBits(bitsOf(x) & 0x7FFFFFFF); }

/// Both keep a NaN in either operand. A comparison that holds sets every bit, which is a NaN.
PTEC_INLINE Vec maximum(Vec a, Vec b) { return fromBits(bitsOf(atLeast(a, b)) | (b != b)); }  // NOLINT(*-redundant-*)
PTEC_INLINE Vec minimum(Vec a, Vec b) { return fromBits(bitsOf(atMost(a, b)) | (b != b)); }   // NOLINT(*-redundant-*)

/// The first `count` lanes of `v`, and `filler` in the others.
PTEC_INLINE Vec firstLanes(Vec v, size_t count, float filler) {
  if (count >= kLanes) return v;
  Bits positions{};
  PTEC_UNROLL
  for (size_t i = 0; i < kLanes; ++i) positions[i] = static_cast<int>(i);
  return positions < static_cast<int>(count) ? v : splat(filler);
}

/// Combines the lanes pairwise.
template <class Combine>
PTEC_INLINE float reduce(Vec v, Combine combine) {
  PTEC_UNROLL
  for (size_t half = kLanes / 2; half > 0; half /= 2) {
    Vec swapped{};
    PTEC_UNROLL
    for (size_t i = 0; i < kLanes; ++i) swapped[i] = v[i ^ half];
    v = combine(v, swapped);
  }
  return v[0];
}
PTEC_INLINE float sumOf(Vec v) {
  return reduce(v, [](Vec a, Vec b) { return a + b; });
}

}  // namespace
}  // namespace ptec::cpu
