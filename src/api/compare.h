// How far a tensor is from the one that it should equal.
#pragma once

#include "support/tensor.h"

namespace ptec {

struct Difference {
  /// Why the two cannot be close at all, such as different shapes; empty if they can.
  std::string problem;
  /// The largest error, and that as a share of the expected tensor's largest finite magnitude.
  double largest = 0, share = 0;
  /// Signal to noise in decibels; infinite if the two are equal.
  double snr = 0;
};

Difference compare(const Tensor& actual, const Tensor& expected);

/// The `Difference::share` that rounding may explain: 0 for integers.
double defaultTolerance(DType dtype);

}  // namespace ptec
