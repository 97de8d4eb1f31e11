// Products with int8 weights, a tile of registers at a time.
#pragma once

#include "cpu/kernels/integer/dot.h"
#include "cpu/kernels/tiles.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

using AddDots = Bits (*)(Bits a, Bits b, Bits sums);

template <class V, size_t Rows, size_t Vectors>
PTEC_INLINE void storeSums(const IntegerProduct& p, size_t row, const V (&sums)[Rows][Vectors]) {
  PTEC_UNROLL
  for (size_t r = 0; r < Rows; ++r) {
    PTEC_UNROLL
    for (size_t v = 0; v < Vectors; ++v) store(p.sums + (row + r) * p.sumStride + v * kLanes, sums[r][v]);
  }
}

/// Each tile asks for its share of what is upcoming.
PTEC_INLINE void prefetchShare(const IntegerProduct& p, size_t tile) {
  constexpr size_t kLineWords = 16, kShareWords = 16 * kLineWords;
  size_t end = smaller((tile + 1) * kShareWords, p.upcomingWords);
  for (size_t i = tile * kShareWords; i < end; i += kLineWords) prefetchForLater(p.upcoming + i);
}

template <AddDots addDots>
struct WordTiles {
  template <size_t Rows, size_t Vectors>
  static void run(const IntegerProduct& product, size_t row, size_t first, size_t last) {
    const IntegerProduct p = product;
    for (size_t tile = first; tile < last; ++tile, row += Rows) {
      prefetchShare(p, tile);
      Bits sums[Rows][Vectors] = {};
      if (p.initial) {
        PTEC_UNROLL
        for (size_t i = 0; i < Rows * Vectors; ++i) {
          size_t r = i / Vectors, v = i % Vectors;
          sums[r][v] = load<Bits>(p.initial + (row + r) * p.initialStride + v * kLanes);
        }
      }
      const Word* next = p.panel;
      accumulate<addDots>(sums, p.a + row * p.aStride, p.aStride, p.words, p.panel, Vectors * kLanes,
                          [&](size_t count) {
                            if constexpr (Rows == 1) prefetchAhead(next, count * Vectors * sizeof(Bits));
                            next += count * Vectors * kLanes;
                          });
      storeSums(p, row, sums);
    }
  }
};

inline void multiplyWideShorts(const IntegerProduct& p) { multiplyInTiles<WordTiles<addShortDots>, kIntegerRows>(p); }

/// One row uses each weight once, so it widens them in registers.
struct ShortRowTiles {
  template <size_t /*Rows*/, size_t Vectors>
  static void run(const IntegerProduct& product, size_t /*row*/, size_t /*first*/, size_t /*last*/) {
    const IntegerProduct p = product;
    const Word* b = p.panel;
    Bits evens[1][Vectors] = {}, odds[Vectors] = {};
    for (size_t k = 0; k < p.words; k += 2, b += Vectors * kLanes) {
      prefetchAhead(b, Vectors * sizeof(Bits));
      PTEC_UNROLL
      for (size_t v = 0; v < Vectors; ++v) {
        Bits weights = load<Bits>(b + v * kLanes);
        evens[0][v] = addShortDots(splatWord(p.a[k]), as<Bits>(evenSteps(weights)), evens[0][v]);
        odds[v] = addShortDots(splatWord(p.a[k + 1]), as<Bits>(oddSteps(weights)), odds[v]);
      }
    }
    PTEC_UNROLL
    for (size_t v = 0; v < Vectors; ++v) evens[0][v] += odds[v];
    storeSums(p, /*row=*/0, evens);
  }
};

inline void multiplyShorts(const IntegerProduct& product, Word* buffer) {
  IntegerProduct p = product;
  if (p.rows == 1) return multiplyInTiles<ShortRowTiles, /*MostRows=*/1>(p);
  size_t width = vectorsFor(p.columns) * kLanes;
  for (size_t k = 0; k < p.words; k += 2) {
    for (size_t j = 0; j < width; j += kLanes) {
      Bits weights = load<Bits>(p.panel + k / 2 * width + j);
      store(buffer + k * width + j, evenSteps(weights));
      store(buffer + (k + 1) * width + j, oddSteps(weights));
    }
  }
  p.panel = buffer;
  multiplyWideShorts(p);
}

inline void multiplyShortRowUnpacked(const Word* a, const int8_t* weights, size_t depth, size_t columns,
                                     int32_t* sums) {
  for (size_t column = 0; column < columns; ++column) {
    Bits sum{};
    for (size_t k = 0; k < depth; k += kUnpackedDepth, weights += kUnpackedDepth) {
      prefetchAhead(weights, kUnpackedDepth);
      PTEC_UNROLL
      for (size_t i = 0; i < kUnpackedDepth; i += 2 * kLanes) {
        sum = addShortDots(load<Bits>(a + (k + i) / 2), as<Bits>(loadAsShorts(weights + i)), sum);
      }
    }
    float total = reduce(fromBits(sum), [](Vec x, Vec y) { return fromBits(bitsOf(x) + bitsOf(y)); });
    sums[column] = __builtin_bit_cast(int32_t, total);
  }
}

inline void prepareShorts(const int8_t* steps, size_t stride, size_t rows, size_t groups, Word* a, size_t aStride) {
  for (; rows > 0; --rows, steps += stride, a += aStride) {
    for (size_t k = 0; k < 2 * groups; k += kLanes) store(a + k, loadAsShorts(steps + 2 * k));
  }
}

constexpr ProductKernels kShortProducts{
    .groupDepth = 4, .groupWords = 2, .shift = 0, .prepareRows = prepareShorts, .multiply = multiplyShorts};

#ifdef PTEC_BYTE_DOTS
template <size_t GroupWords>
void prepareBytes(const int8_t* steps, size_t stride, size_t rows, size_t groups, Word* a, size_t aStride) {
  for (; rows > 0; --rows, steps += stride, a += aStride) {
    for (size_t k = 0; k < GroupWords * groups; k += kLanes) {
      store(a + k, load<Bits>(steps + 4 * k) ^ splatWord(kByteShift * 0x01010101U));
    }
  }
}

inline void multiplyBytes(const IntegerProduct& p, Word* /*buffer*/) {
  multiplyInTiles<WordTiles<addByteDots>, kIntegerRows>(p);
}

constexpr ProductKernels kByteProducts{
    .groupDepth = 4, .groupWords = 1, .shift = kByteShift, .prepareRows = prepareBytes<1>, .multiply = multiplyBytes};

inline void multiplyExcess(const Excess* first, const Excess* last, const Word* a, size_t width, int32_t* sums) {
  for (; first != last; ++first) {
    const Word* steps = a + first->depth / 4 * width;
    int32_t* column = sums + first->column * width;
    Bits weight = splatWord(Word{static_cast<uint8_t>(first->weight)} << (first->depth % 4 * 8));
    for (size_t r = 0; r < width; r += kLanes) {
      store(column + r, addByteDots(load<Bits>(steps + r), weight, load<Bits>(column + r)));
    }
  }
}
#endif

}  // namespace
}  // namespace ptec::cpu
