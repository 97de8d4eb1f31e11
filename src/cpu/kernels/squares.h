// Winograd's transforms are applied to the columns of a square, and then to its rows.
#pragma once

#include "cpu/kernels/vec.h"

namespace ptec::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see vec.h

/// Turns the `From` x `From` square that `read(y, x)` gives into a `To` x `To` one for `write(y, x, value)`.
template <size_t From, size_t To, class V, void (*transform)(const V*, V*), class Read, class Write>
PTEC_INLINE void transformSquare(Read read, Write write) {
  V half[To][From];
  for (size_t x = 0; x < From; ++x) {
    V column[From], transformed[To];
    PTEC_UNROLL
    for (size_t y = 0; y < From; ++y) column[y] = read(y, x);
    transform(column, transformed);
    PTEC_UNROLL
    for (size_t y = 0; y < To; ++y) half[y][x] = transformed[y];
  }
  for (size_t y = 0; y < To; ++y) {
    V row[To];
    transform(half[y], row);
    PTEC_UNROLL
    for (size_t x = 0; x < To; ++x) write(y, x, row[x]);
  }
}

/// One row of the transform of a 3 x 3 filter, for `write(x, value)`. The compiler drops the work for the other rows.
template <size_t Side, size_t Row, class V, void (*transform)(const V*, V*), class Read, class Write>
PTEC_INLINE void transformFilterRow(Read read, Write write) {
  V half[3], points[Side];
  PTEC_UNROLL
  for (size_t x = 0; x < 3; ++x) {
    V column[] = {read(x), read(3 + x), read(6 + x)};
    transform(column, points);
    half[x] = points[Row];
  }
  transform(half, points);
  PTEC_UNROLL
  for (size_t x = 0; x < Side; ++x) write(x, points[x]);
}

PTEC_INLINE bool isWhole(const Patch& p, size_t side) { return p.bottom - p.top == side && p.right - p.left == side; }
PTEC_INLINE bool holds(const Patch& p, size_t y, size_t x) {
  return y >= p.top && y < p.bottom && x >= p.left && x < p.right;
}

}  // namespace
}  // namespace ptec::cpu
