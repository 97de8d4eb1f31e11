// The values that an activation takes, and the range of the int8 grid that suits them best.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace ptec {

class Histogram {
 public:
  Histogram();

  /// `value` is finite.
  void add(float value);
  /// The range that gives the least squared error. Clipping a few outliers makes the steps finer for all the rest.
  std::pair<float, float> bestRange() const;

 private:
  /// Indexed by a float's leading bits, so the range need not be known in advance.
  std::vector<uint64_t> counts_;
  float lowest_ = 0, highest_ = 0;
};

}  // namespace ptec
