// How far a tensor is from the one that it should equal.
#pragma once

#include "ptec/support/tensor.h"

namespace ptec {

/// The count, mean and variance of some numbers.
struct Spread {
  void add(const Spread& other);
  /// What varies is the signal: the variance, or the square of numbers that are all the same.
  double power() const { return variance > 0 ? variance : mean * mean; }

  double count = 0, mean = 0, variance = 0;
};

struct Difference {
  /// In decibels, with only the variation of `signal` counted as signal. Giants must be as close on their own.
  double snrAgainst(const Spread& signal) const;

  /// Why the two cannot be close at all, such as different shapes; empty if they can.
  std::string problem;
  /// The largest error, and that as a share of the expected tensor's largest finite magnitude.
  double largest = 0, share = 0;
  /// Signal to noise in decibels, over all finite elements; infinite if the two are equal.
  double snr = 0;
  /// How many elements there are, and how many of them differ at all.
  int64_t count = 0, unequal = 0;

  // A giant is an expected value far above the others, such as a mask of -1e9. Its size would hide their errors from
  // the measures above, so those below set giants apart.

  /// The largest error as a share of the largest ordinary magnitude or, in a giant, of its own.
  double strictShare = 0;
  /// The expected values that are finite and ordinary, and their mean squared error.
  Spread ordinary;
  double ordinaryNoise = 0;
  /// How many giants there are, and the largest relative error among them.
  int64_t giants = 0;
  double giantShare = 0;
};

Difference compare(const Tensor& actual, const Tensor& expected);

/// The share of a tensor's magnitude that rounding may explain: 0 for integers.
double defaultTolerance(DType dtype);

std::vector<double> doublesOf(const Tensor& tensor);

}  // namespace ptec
