// Float32 products with weights that are stored in fewer bits, several to a word.
#pragma once

#include "cpu/kernels/f32/product.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// The float16 in the low half of each word.
PTEC_INLINE Vec widenLowHalves(Bits words) {
#if defined(__AVX512F__)
  return _mm512_cvtph_ps(__builtin_bit_cast(__m256i, __builtin_convertvector(words, HalfBits)));
#elif defined(__F16C__)
  return _mm256_cvtph_ps(__builtin_bit_cast(__m128i, __builtin_convertvector(words, HalfBits)));
#elif defined(__aarch64__)
  return vcvt_f32_f16(__builtin_bit_cast(float16x4_t, __builtin_convertvector(words, HalfBits)));
#else
  // The exponent is first raised so that the largest means infinity, and no subnormal float arises on the way.
  Vec asNormal = fromBits(((words & 0x7FFF) << 13) + (224 << 23)) * 0x1p-112F;
  // With a zero exponent there is no leading 1, and only then is this the smaller of the two.
  Vec asSubnormal = madd(asNormal, 2, splat(-0x1p-14F));
  return fromBits(bitsOf(atMost(asNormal, asSubnormal)) | ((words << 16) & ~0x7FFFFFFF));
#endif
}

/// Weight number `part` of each word.
template <WeightType type>
PTEC_INLINE Vec widenPart(Bits words, size_t part) {
  switch (type) {
    case WeightType::F32: return fromBits(words);
    case WeightType::F16: return widenLowHalves(part == 0 ? words : words >> 16);
    case WeightType::BF16: return fromBits(part == 0 ? words << 16 : words & ~0xFFFF);
    case WeightType::Int8: return toFloats(words << static_cast<int>(24 - 8 * part) >> 24);
  }
  __builtin_unreachable();
}

template <WeightType type>
void widenPanel(const float* words, size_t depth, size_t width, float* wide) {
  constexpr size_t kParts = weightsPerWord(type);
  for (size_t k = 0; k < depth; k += kParts, words += width, wide += kParts * width) {
    for (size_t j = 0; j < width; j += kLanes) {
      Bits packed = load<Bits>(words + j);
      PTEC_UNROLL
      for (size_t part = 0; part < kParts; ++part) store(wide + part * width + j, widenPart<type>(packed, part));
    }
  }
}

/// One row uses each weight once, so it widens them in registers.
template <WeightType type>
struct NarrowRowTiles {
  template <size_t /*Rows*/, size_t Vectors>
  static void run(const PanelProduct& product, size_t /*row*/, size_t /*first*/, size_t /*last*/) {
    constexpr size_t kParts = weightsPerWord(type);
    const PanelProduct p = product;
    const float* b = p.panel;
    // A sum for each part, so that no product waits for the one before it.
    Vec parts[kParts][Vectors] = {};
    for (size_t k = 0; k < p.depth; k += kParts, b += p.panelStride) {
      prefetchAhead(b, Vectors * sizeof(Vec));
      PTEC_UNROLL
      for (size_t part = 0; part < kParts; ++part) {
        PTEC_UNROLL
        for (size_t v = 0; v < Vectors; ++v) {
          parts[part][v] = madd(widenPart<type>(load<Bits>(b + v * kLanes), part), p.a[k + part], parts[part][v]);
        }
      }
    }
    Vec sums[1][Vectors] = {};
    PTEC_UNROLL
    for (size_t i = 0; i < kParts * Vectors; ++i) sums[0][i % Vectors] += parts[i / Vectors][i % Vectors];
    storeTile(p, /*row=*/0, sums);
  }
};

/// A vector of weights that lie one after another.
template <WeightType type>
PTEC_INLINE Vec loadWeights(const float* words) {
  using ByteBits = unsigned char __attribute__((vector_size(kLanes)));
  if constexpr (type == WeightType::Int8) {
    return widenPart<type>(__builtin_convertvector(load<ByteBits>(words), Bits), 0);
  } else {
    return widenPart<type>(__builtin_convertvector(load<HalfBits>(words), Bits), 0);
  }
}

template <WeightType type>
struct UnpackedRowTiles {
  template <size_t /*Rows*/, size_t Vectors>
  static void run(const PanelProduct& product, size_t /*row*/, size_t /*first*/, size_t /*last*/) {
    constexpr size_t kParts = weightsPerWord(type), kAbreast = kUnpackedDepth / kLanes;
    const PanelProduct p = product;
    float totals[Vectors * kLanes] = {};
    for (size_t column = 0; column < p.columns; ++column) {
      const float* b = p.panel + column * p.panelStride;
      Vec parts[kAbreast] = {};
      for (size_t k = 0; k < p.depth; k += kUnpackedDepth, b += kUnpackedDepth / kParts) {
        prefetchAhead(b, kUnpackedDepth / kParts * sizeof(float));
        PTEC_UNROLL
        for (size_t i = 0; i < kAbreast; ++i) {
          parts[i] = madd(loadWeights<type>(b + i * kLanes / kParts), load(p.a + k + i * kLanes), parts[i]);
        }
      }
      PTEC_UNROLL
      for (size_t i = 1; i < kAbreast; ++i) parts[0] += parts[i];
      totals[column] = sumOf(parts[0]);
    }
    Vec sums[1][Vectors];
    __builtin_memcpy(sums, totals, sizeof(totals));
    storeTile(p, /*row=*/0, sums);
  }
};

template <class Tiles>
void multiplyRow(const PanelProduct& p) {
  multiplyInTiles<Tiles, /*MostRows=*/1>(p);
  activateRows(p.epilogue.activation, p.c, p.c, /*rows=*/1, p.cStride, p.columns);
}

template <WeightType type>
constexpr NarrowKernels kNarrow{widenPanel<type>, multiplyRow<NarrowRowTiles<type>>,
                                multiplyRow<UnpackedRowTiles<type>>};

}  // namespace
}  // namespace ptec::cpu
