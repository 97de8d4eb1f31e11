// Complex dtypes and their parts. An element is its real part followed by its imaginary part.
#pragma once

#include "ptec/support/tensor.h"

namespace ptec {

/// The dtype of each part. A real dtype is its own only part.
constexpr DType partType(DType dtype) {
  if (!isComplex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}
constexpr int partCount(DType dtype) { return isComplex(dtype) ? 2 : 1; }
constexpr DType complexType(DType part) { return part == DType::F64 ? DType::C128 : DType::C64; }

/// The bytes of a complex tensor, as a matrix with the two parts of an element in each row.
inline Tensor pairsOf(const Tensor& tensor) { return {partType(tensor.dtype), {tensor.numel(), 2}, tensor.data}; }

}  // namespace ptec
