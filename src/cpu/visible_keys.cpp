#include "cpu/visible_keys.h"

#include <atomic>

namespace ptec::cpu {

size_t countVisible(const VectorKernels& kernels, const float* mask, size_t length) {
  // Models hide a key with minus infinity or with the lowest float. No moderate score can make up for either.
  constexpr float kHidden = -0x1p127F;
  size_t visible = kernels.lengthAbove(mask, length, kHidden);
  // A row that hides everything hides nothing, since a softmax looks only at differences.
  return visible == 0 ? length : visible;
}

void VisibleKeys::prepare(const Tensor& mask) {
  length_ = narrow<size_t>(mask.size(-1));
  counts_.resize(narrow<size_t>(mask.numel()) / length_);
}

void VisibleKeys::find(const Tensor& mask, const Tensor& keys, const Tensor& values) {
  engine_.parallelParts(counts_.size(), length_, [&](size_t first, size_t count) {
    for (size_t row = first; row < first + count; ++row)
      counts_[row] = countVisible(engine_.kernels, mask.as<float>() + row * length_, length_);
  });
  // A NaN or an infinity shows through any mask.
  bool hidesAny = std::ranges::min(counts_) < length_;
  if (hidesAny && !(isModerate(keys) && isModerate(values))) std::ranges::fill(counts_, length_);
}

bool VisibleKeys::isModerate(const Tensor& tensor) const {
  bool* isKnown = engine_.state.moderateFlag(tensor.bytes());
  if (isKnown && *isKnown) return true;
  std::atomic<bool> holds = true;
  engine_.parallelParts(tensor.numel(), 1, [&](size_t first, size_t count) {
    if (!StateWatch::isModerate(engine_.peak(tensor.as<float>() + first, count))) holds = false;
  });
  if (isKnown) *isKnown = holds;
  return holds;
}

}  // namespace ptec::cpu
