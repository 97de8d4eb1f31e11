// Tensors that are known at conversion. A large one is read or computed only when it is loaded, so peak memory
// depends on the largest tensor rather than on the whole model.
#pragma once

#include <functional>

#include "ptec/ops/op.h"

namespace ptec {

class Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

class Constant {
 public:
  static ConstantPtr of(OwnedTensor tensor);
  /// `read` gives the contiguous elements each time they are needed.
  static ConstantPtr stored(DType dtype, const Dims& sizes, std::function<Blob()> read);
  /// The same elements, which were made narrow on purpose: no folding may widen them again.
  static ConstantPtr keptNarrow(const ConstantPtr& constant);
  /// The same elements, of which the caller knows that all are positive, normal and exact in bfloat16, as the scales of
  /// int4 groups must be. That spares computing them only to check it.
  static ConstantPtr knownAsGroupScales(const ConstantPtr& constant);
  /// The results of a kernel on constants. The kernel runs when a result is loaded, or now if only that tells their
  /// sizes.
  static std::vector<ConstantPtr> fold(const Op& op, std::vector<Arg> args, const Types& results, const Loc& loc,
                                       FunctionRef<ConstantPtr(Operand*)> constantOf);

  Type type() const { return {dtype_, toShape(sizes_)}; }
  uint64_t byteSize() const { return byteCount(dtype_, sizes_); }
  bool isKeptNarrow() const { return keptNarrow_; }
  bool isKnownAsGroupScales() const { return knownAsGroupScales_; }
  /// Its own dtype, or a narrower one that these elements had before they were widened.
  DType narrowestDType() const { return narrowest_; }
  /// Equal for constants that come from the same data in the same way. It must not reach any output.
  const std::string& identity() const { return identity_; }

  OwnedTensor load() const;
  /// The same values, but still in 16 bits if this only widens a constant that has those.
  OwnedTensor loadUnwidened() const { return widenedFrom_ ? widenedFrom_->load() : load(); }
  /// The value, if there is exactly one element.
  std::optional<double> number() const;

 private:
  struct Folding;
  using Loaded = std::unordered_map<std::string_view, Blob>;

  Constant(DType dtype, const Dims& sizes, std::string identity);
  OwnedTensor load(Loaded& loaded) const;

  DType dtype_, narrowest_;
  Dims sizes_;
  std::string identity_;
  ConstantPtr widenedFrom_;
  /// The longest chain of foldings below this one.
  int depth_ = 0;
  bool keptNarrow_ = false, knownAsGroupScales_ = false;
  /// How many foldings take only a part of it.
  mutable int parts_ = 0;
  mutable std::optional<Blob> data_;
  std::function<Blob(Loaded&)> compute_;
};

}  // namespace ptec
