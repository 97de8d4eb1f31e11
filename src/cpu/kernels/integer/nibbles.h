// Products with 4-bit weights. They are multiplied as they are stored, from 0 to 15, so each group of a row of A starts
// with a word that takes the 8 off again: the sum of its steps, times -8.
#pragma once

#include "cpu/kernels/integer/product.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

// A group's products are gathered in a partial sum, which becomes an int32 at its end.
#if defined(PTEC_PAIR_DOTS)
constexpr size_t kNibbleWordDepth = 4;
PTEC_INLINE Bits firstPartial(Word /*start*/) { return Bits{}; }
/// Each int16 gets 16 products of at most 15 x 128, which it can hold.
PTEC_INLINE Bits addNibbleDots(Bits steps, Bits weights, Bits partial) {
  return as<Bits>(as<Shorts>(partial) + pairDots(weights, steps));
}
PTEC_INLINE Bits totalOf(Bits partial, Word start) { return addHalves(splatWord(start), as<Shorts>(partial)); }
#else
PTEC_INLINE Bits firstPartial(Word start) { return splatWord(start); }
PTEC_INLINE Bits totalOf(Bits partial, Word /*start*/) { return partial; }
#ifdef PTEC_BYTE_DOTS
constexpr size_t kNibbleWordDepth = 4;
PTEC_INLINE Bits addNibbleDots(Bits steps, Bits weights, Bits partial) {
  // The steps are signed, so they cannot be an unsigned side.
  return kByteShift == 0 ? addByteDots(steps, weights, partial) : addByteDots(weights, steps, partial);
}
#else
constexpr size_t kNibbleWordDepth = 2;
PTEC_INLINE Bits addNibbleDots(Bits steps, Bits weights, Bits partial) { return addShortDots(steps, weights, partial); }
#endif
#endif

/// How many words of A a group has after its first, and how many of those one word of nibbles is for.
constexpr size_t kGroupSteps = kNibbleGroup / kNibbleWordDepth, kNibbleParts = 8 / kNibbleWordDepth;

PTEC_INLINE Bits nibblePart(Bits words, size_t part) {
  Bits shifted = as<Bits>(as<UnsignedBits>(words) >> static_cast<unsigned>(4 * part));
  return shifted & splatWord(kNibbleWordDepth == 4 ? 0x0F0F0F0F : 0x000F000F);
}

inline void arrangeNibbles(Word* words, size_t count) {
  // Which weight goes to each place, so that `nibblePart` gives them in the order of A's steps.
  constexpr size_t kAsBytes[] = {0, 4, 1, 5, 2, 6, 3, 7}, kAsShorts[] = {0, 1, 4, 5, 2, 3, 6, 7};
  for (size_t i = 0; i < count; ++i) {
    Word arranged = 0;
    PTEC_UNROLL
    for (size_t place = 0; place < 8; ++place) {
      size_t weight = kNibbleWordDepth == 4 ? kAsBytes[place] : kAsShorts[place];
      arranged |= (words[i] >> (4 * weight) & 0xF) << (4 * place);
    }
    words[i] = arranged;
  }
}

PTEC_INLINE Vec loadScales(const Word* row, size_t column) {
  auto halves = load<HalfBits>(reinterpret_cast<const uint16_t*>(row) + column);
  return fromBits(__builtin_convertvector(halves, Bits) << 16);
}

/// A total has 16 bits and a bfloat16 has 8, so their product is exact, and fusing it changes nothing.
PTEC_INLINE Vec addScaled(Vec sum, Bits total, Vec scale) {
#if defined(__FMA__) || defined(__aarch64__)
  Vec factor = toFloats(total);
  PTEC_UNROLL
  for (size_t i = 0; i < kLanes; ++i) sum[i] = __builtin_fmaf(factor[i], scale[i], sum[i]);
  return sum;
#else
  return madd(toFloats(total), scale, sum);
#endif
}

/// Takes a panel that is laid out as A is: each group has a row of float scales, and then its weights.
struct NibbleTiles {
  template <size_t Rows, size_t Vectors>
  static void run(const IntegerProduct& product, size_t row, size_t first, size_t last) {
    constexpr size_t kWidth = Vectors * kLanes;
    const IntegerProduct p = product;
    for (size_t tile = first; tile < last; ++tile, row += Rows) {
      prefetchShare(p, tile);
      const Word* a = p.a + row * p.aStride;
      const Word* const end = a + p.words;
      const Word* b = p.panel;
      Vec sums[Rows][Vectors] = {};
      do {
        const Word *starts = a++, *scales = b;
        Bits partials[Rows][Vectors];
        PTEC_UNROLL
        for (size_t i = 0; i < Rows * Vectors; ++i) {
          partials[i / Vectors][i % Vectors] = firstPartial(starts[i / Vectors * p.aStride]);
        }
        accumulate<addNibbleDots>(partials, a, p.aStride, kGroupSteps, b + kWidth, kWidth, [](size_t) {});
        a += kGroupSteps;
        b += (1 + kGroupSteps) * kWidth;
        PTEC_UNROLL
        for (size_t i = 0; i < Rows * Vectors; ++i) {
          size_t r = i / Vectors, v = i % Vectors;
          sums[r][v] = addScaled(sums[r][v], totalOf(partials[r][v], starts[r * p.aStride]), load(scales + v * kLanes));
        }
      } while (a != end);
      storeSums(p, row, sums);
    }
  }
};

/// One row uses each weight once, so it unpacks them in registers.
struct NibbleRowTiles {
  template <size_t /*Rows*/, size_t Vectors>
  static void run(const IntegerProduct& product, size_t /*row*/, size_t /*first*/, size_t /*last*/) {
    constexpr size_t kWidth = Vectors * kLanes;
    const IntegerProduct p = product;
    const Word* b = p.panel;
    Vec sums[1][Vectors] = {};
    for (const Word* a = p.a; a != p.a + p.words; b += kWidth / 2) {
      prefetchAhead(b, (kNibbleGroupWords * kWidth + kWidth / 2) * sizeof(Word));
      Word start = *a++;
      Bits partials[Vectors];
      PTEC_UNROLL
      for (Bits& partial : partials) partial = firstPartial(start);
      PTEC_UNROLL_NATIVELY
      for (size_t word = 0; word < kNibbleGroupWords; ++word, a += kNibbleParts, b += kWidth) {
        PTEC_UNROLL
        for (size_t i = 0; i < kNibbleParts * Vectors; ++i) {
          size_t part = i / Vectors, v = i % Vectors;
          partials[v] = addNibbleDots(splatWord(a[part]), nibblePart(load<Bits>(b + v * kLanes), part), partials[v]);
        }
      }
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) {
        sums[0][v] = addScaled(sums[0][v], totalOf(partials[v], start), loadScales(b, v * kLanes));
      }
    }
    storeSums(p, /*row=*/0, sums);
  }
};

inline void unpackNibbles(const Word* panel, size_t groups, size_t width, Word* unpacked) {
  for (; groups > 0; --groups, panel += kNibbleGroupWords * width + width / 2, unpacked += (1 + kGroupSteps) * width) {
    for (size_t j = 0; j < width; j += kLanes) {
      store(unpacked + j, loadScales(panel + kNibbleGroupWords * width, j));
      PTEC_UNROLL
      for (size_t step = 0; step < kGroupSteps; ++step) {
        Bits words = load<Bits>(panel + step / kNibbleParts * width + j);
        store(unpacked + (1 + step) * width + j, nibblePart(words, step % kNibbleParts));
      }
    }
  }
}

inline void multiplyNibbles(const IntegerProduct& product, Word* buffer) {
  IntegerProduct p = product;
  if (p.rows == 1) return multiplyInTiles<NibbleRowTiles, /*MostRows=*/1>(p);
  unpackNibbles(p.panel, p.words / (1 + kGroupSteps), vectorsFor(p.columns) * kLanes, buffer);
  p.panel = buffer;
  multiplyInTiles<NibbleTiles, kIntegerRows>(p);
}

inline void prepareNibbleRows(const int8_t* steps, size_t stride, size_t rows, size_t groups, Word* a, size_t aStride) {
  for (; rows > 0; --rows, steps += stride, a += aStride) {
    for (size_t group = 0; group < groups; ++group) {
      const int8_t* first = steps + group * kNibbleGroup;
      Word* words = a + group * (1 + kGroupSteps);
      int32_t sum = 0;
      for (size_t k = 0; k < kNibbleGroup; ++k) sum += first[k];
      words[0] = static_cast<Word>(-8 * sum);
      if constexpr (kNibbleWordDepth == 4) {
        __builtin_memcpy(words + 1, first, kNibbleGroup);
      } else {
        for (size_t k = 0; k < kGroupSteps; k += kLanes) store(words + 1 + k, loadAsShorts(first + 2 * k));
      }
    }
  }
}

constexpr ProductKernels kNibbleProducts{.groupDepth = kNibbleGroup,
                                         .groupWords = 1 + kGroupSteps,
                                         .shift = 0,
                                         .prepareRows = prepareNibbleRows,
                                         .multiply = multiplyNibbles};

}  // namespace
}  // namespace ptec::cpu
