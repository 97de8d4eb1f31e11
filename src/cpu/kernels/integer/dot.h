// The instructions that multiply the steps in each word and add up the products. Only this file and matrix_extension.h
// name instructions, and no instruction here is ever given operands for which processors or browsers differ.
#pragma once

#include "cpu/kernels/integer_kernels.h"
#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

using Shorts = short __attribute__((vector_size(4 * kLanes)));
using SignedBytes = signed char __attribute__((vector_size(4 * kLanes)));
using UnsignedBytes = unsigned char __attribute__((vector_size(4 * kLanes)));

/// The same bits as another type of vector.
template <class To, class From>
PTEC_INLINE To as(From v) {
  return __builtin_bit_cast(To, v);
}
PTEC_INLINE Bits splatWord(Word word) { return static_cast<int>(word) + Bits{}; }

// Each instruction set has the first of these, and the others if it defines their macro.
//   addShortDots(a, b, sums)                   adds a0 b0 + a1 b1, of int16s, to each int32
//   addByteDots(u, s, sums)   PTEC_BYTE_DOTS   adds u0 s0 + ... + u3 s3; u is unsigned if `kByteShift` is 128
//   pairDots(u, s)            PTEC_PAIR_DOTS   gives u0 s0 + u1 s1 in each int16, if that fits and u has 7 bits
#if defined(PTEC_PORTABLE) || !(defined(__SSE2__) || defined(__wasm_simd128__) || defined(__aarch64__))
#define PTEC_BYTE_DOTS
constexpr int kByteShift = 128;
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}
PTEC_INLINE Bits addByteDots(Bits u, Bits s, Bits sums) {
  for (int shift = 0; shift < 32; shift += 8) sums += (u >> shift & 0xFF) * (s << (24 - shift) >> 24);
  return sums;
}
#elif defined(__AVX512VNNI__)
#define PTEC_BYTE_DOTS
constexpr int kByteShift = 128;
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  return as<Bits>(_mm512_dpwssd_epi32(as<__m512i>(sums), as<__m512i>(a), as<__m512i>(b)));
}
PTEC_INLINE Bits addByteDots(Bits u, Bits s, Bits sums) {
  return as<Bits>(_mm512_dpbusd_epi32(as<__m512i>(sums), as<__m512i>(u), as<__m512i>(s)));
}
#elif defined(__AVXVNNI__)
#define PTEC_BYTE_DOTS
constexpr int kByteShift = 128;
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  return as<Bits>(_mm256_dpwssd_avx_epi32(as<__m256i>(sums), as<__m256i>(a), as<__m256i>(b)));
}
PTEC_INLINE Bits addByteDots(Bits u, Bits s, Bits sums) {
  return as<Bits>(_mm256_dpbusd_avx_epi32(as<__m256i>(sums), as<__m256i>(u), as<__m256i>(s)));
}
#elif defined(__AVX2__)
#define PTEC_BYTE_DOTS
#define PTEC_PAIR_DOTS
constexpr int kByteShift = 128;
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  return sums + as<Bits>(_mm256_madd_epi16(as<__m256i>(a), as<__m256i>(b)));
}
PTEC_INLINE Shorts pairDots(Bits u, Bits s) { return as<Shorts>(_mm256_maddubs_epi16(as<__m256i>(u), as<__m256i>(s))); }
#elif defined(__SSE2__)
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  return sums + as<Bits>(_mm_madd_epi16(as<__m128i>(a), as<__m128i>(b)));
}
#elif defined(__wasm_simd128__)
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) { return sums + wasm_i32x4_dot_i16x8(a, b); }
#ifdef __wasm_relaxed_simd__
#define PTEC_PAIR_DOTS
PTEC_INLINE Shorts pairDots(Bits u, Bits s) { return as<Shorts>(wasm_i16x8_relaxed_dot_i8x16_i7x16(s, u)); }
#endif
#else
PTEC_INLINE Bits addShortDots(Bits a, Bits b, Bits sums) {
  int16x8_t x = as<int16x8_t>(a), y = as<int16x8_t>(b);
  return sums + as<Bits>(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}
#ifdef __ARM_FEATURE_DOTPROD
#define PTEC_BYTE_DOTS
constexpr int kByteShift = 0;
PTEC_INLINE Bits addByteDots(Bits u, Bits s, Bits sums) {
  // Only the last operand can be a lane of a register, and that is where the steps of A come from.
  return as<Bits>(vdotq_s32(as<int32x4_t>(sums), as<int8x16_t>(s), as<int8x16_t>(u)));
}
#endif
#endif

#ifdef PTEC_PAIR_DOTS
/// Adds both halves of each word to its sum.
PTEC_INLINE Bits addHalves(Bits sums, Shorts pairs) { return addShortDots(as<Bits>(pairs), splatWord(0x10001), sums); }
#endif

#if defined(PTEC_PAIR_DOTS) && defined(PTEC_BYTE_DOTS)
/// AVX2 takes all 8 bits of u, but cuts off a pair that does not fit. The packer sees to it that each one does.
constexpr bool kBytesSaturate = true;
PTEC_INLINE Bits addByteDots(Bits u, Bits s, Bits sums) { return addHalves(sums, pairDots(u, s)); }
#else
constexpr bool kBytesSaturate = false;
#endif

/// Where a product needs a register of its own before it is added, fewer rows fit and fewer are needed.
constexpr size_t kIntegerRows = kBytesSaturate ? 4 : kTileRows;

// A word of four int8 weights widens most cheaply into one word of its even steps, and one of its odd steps.
PTEC_INLINE Shorts evenSteps(Bits words) { return as<Shorts>(words) << 8 >> 8; }
PTEC_INLINE Shorts oddSteps(Bits words) { return as<Shorts>(words) >> 8; }

/// Puts each four steps of a row of A into that order too.
PTEC_INLINE Shorts evensFirst(Shorts steps) {
  Shorts ordered{};
  PTEC_UNROLL
  for (size_t i = 0; i < 2 * kLanes; ++i) ordered[i] = steps[(i & ~size_t{3}) | (i & 1) << 1 | (i & 2) >> 1];
  return ordered;
}

PTEC_INLINE Shorts loadAsShorts(const int8_t* steps) {
  using Narrow = signed char __attribute__((vector_size(2 * kLanes)));
  return evensFirst(__builtin_convertvector(load<Narrow>(steps), Shorts));
}

}  // namespace
}  // namespace ptec::cpu
