#pragma once

#include "cpu/engine.h"

namespace ptec::cpu {

/// The length of one row of a mask, without the keys that it hides at its end.
size_t countVisible(const VectorKernels& kernels, const float* mask, size_t length);

/// How many keys each row of attention has to look at. A mask often hides the last ones: those in the future, or in the
/// unused part of a cache.
class VisibleKeys {
 public:
  explicit VisibleKeys(Engine& engine) : engine_(engine) {}

  /// For an additive mask, whose last dim counts the keys.
  void prepare(const Tensor& mask);
  void find(const Tensor& mask, const Tensor& keys, const Tensor& values);
  /// For the row of the mask that starts at this element.
  size_t countFor(size_t maskOffset) const { return counts_[maskOffset / length_]; }

 private:
  bool isModerate(const Tensor& tensor) const;

  Engine& engine_;
  size_t length_ = 0;
  std::vector<size_t> counts_;
};

}  // namespace ptec::cpu
