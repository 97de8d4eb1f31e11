// A graph computes with the two parts of a complex tensor. For `aten::NAME` on complex tensors the importer calls
// `complex::NAME`, which takes the parts of each as a `Tensor[]`, and returns them as two results. Operators that are
// linear in each operand need no such row; see import/complex_rules.h.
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

  Val length() const { return re.op("hypot", imaginary()); }
  Val angle() const { return imaginary().op("atan2", re); }
  Complex conjugate() const { return {re, im ? -im : im}; }

  /// `im` is None for a real tensor.
  Val re, im;
};

inline Complex complexOperand(const Call& c, std::string_view name = "self") {
  Vals parts = c.arg(name).is<Operands>() ? c.tensors(name) : Vals(c[name]);
  check(parts.size() == 1 || parts.size() == 2, "a complex tensor cannot have {} parts", parts.size());
  return {parts[0], parts.size() == 2 ? parts[1] : Val()};
}

inline Complex fromPolar(Val length, Val angle) { return {length * angle.op("cos"), length * angle.op("sin")}; }
Complex complexProduct(const Complex& a, const Complex& b);
Complex complexQuotient(const Complex& a, const Complex& b);

/// The end of the schema of an operator with a complex result.
#define PTEC_COMPLEX " -> (Tensor, Tensor)"

}  // namespace ptec
