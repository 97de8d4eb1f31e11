// What the decompositions of neural network layers share.
#pragma once

#include "compiler/decompose/idioms.h"

namespace ptec {

/// Refuses what a layer does only while it is being trained.
inline void refuseTraining(bool training, std::string_view what) {
  supportOnly(!training, "{} is for training; call model.eval() before exporting", what);
}

/// As many of `results` as this operator returns. Any beyond them, which only training reads, are None.
inline Vals wanted(const Call& c, Vals results) {
  results.resize(c.op().resultCount);
  return results;
}

/// The dims from `first` to the last of `x`.
Dims dimsFrom(Val x, int first);
/// `shape` with its last entries replaced by `last`.
Shape withLast(Shape shape, const Shape& last);
/// Shapes a vector to broadcast along dim 1 of `x`.
Val perChannel(Val vector, Val x);

/// Adds `before` and `after` zeros to one dim.
Val padded(Val x, int dim, const Sym& before, const Sym& after);
/// Reads `dim` at each of `positions`, whose dims take its place.
Val take(Val x, int dim, Val positions);
/// The [count, kernel] positions that a sliding window reads.
Val windowPositions(Builder& b, const Sym& count, const Sym& kernel, int64_t stride, int64_t dilation);
/// Keys' cubic kernel at a `distance` of up to 2; `slope` is its derivative at 1.
Val cubicWeight(Val distance, double slope);

/// Whether `zeroPoints` is None, or a constant that is 0 throughout.
bool isAllZero(Val zeroPoints);
/// Dequantizes float32 `steps`. `scales`, and `zeroPoints` if given, have a number for each group along the last dim.
Val scaleGroups(Val steps, Val scales, Val zeroPoints);
/// A linear layer whose weight is computed at run time.
Val timesComputedWeight(Val x, Val weight);

}  // namespace ptec
