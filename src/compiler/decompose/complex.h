// A program has no complex dtype. For `aten::NAME` on complex tensors the importer calls `complex::NAME`,
// which takes the two parts of each as a `Tensor[]`, and returns them as two results.
#pragma once

#include "compiler/decompose/layers.h"

namespace ptec {

struct Complex {
  /// The imaginary part, even if it is zero.
  Val imaginary() const { return im ? im : re.builder().full(re.shape(), 0, re.dtype()); }
  operator Vals() const { return {re, imaginary()}; }
  /// Applies a linear function.
  Complex map(FunctionRef<Val(Val)> f) const { return {f(re), im ? f(im) : im}; }
  /// As `view_as_real` gives it.
  Val interleaved() const { return cat({re.unsqueeze(-1), imaginary().unsqueeze(-1)}, -1); }

  /// `im` is None for a real tensor.
  Val re, im;
};

inline Complex complexOperand(const Call& c, std::string_view name = "self") {
  Vals parts = c.arg(name).is<Operands>() ? c.tensors(name) : Vals(c[name]);
  check(parts.size() == 1 || parts.size() == 2, "a complex tensor cannot have {} parts", parts.size());
  return {parts[0], parts.size() == 2 ? parts[1] : Val()};
}

}  // namespace ptec
