// What is known about a tensor before it exists.
#pragma once

#include "ptec/support/sym.h"
#include "ptec/support/tensor.h"

namespace ptec {

using Shape = std::vector<Sym>;

Shape toShape(const Dims& dims);
/// Refuses a shape that varies.
Dims fixedDims(const Shape& shape);
/// Each size at its largest.
Dims upperBounds(const Shape& shape);
Sym product(std::span<const Sym> sizes);
std::string toString(const Shape& shape);

struct Type {
  DType dtype = DType::F32;
  Shape shape;
  /// A Python number held in a rank-0 tensor. Its dtype counts in promotion only by its category.
  bool weak = false;

  int rank() const { return static_cast<int>(shape.size()); }
  /// Negative dims count from the end; a rank-0 tensor has size 1.
  Sym size(int64_t dim) const { return shape.empty() ? 1 : shape[wrapDim(dim, rank())]; }
  Sym numel() const { return product(shape); }
  bool isStatic() const;
  /// The bytes needed when every size is at its largest.
  uint64_t maxBytes() const { return byteCount(dtype, upperBounds(shape)); }

  Type with(DType other) const { return {other, shape}; }
  Type with(Shape other) const { return {dtype, std::move(other)}; }
  friend bool operator==(const Type&, const Type&) = default;
};
using Types = std::vector<Type>;

/// "f32[1, s0, 384]"
std::string toString(const Type& type);

/// False only if the two differ for every input.
bool mayEqual(const Shape& a, const Shape& b);
inline bool mayEqual(const Type& a, const Type& b) { return a.dtype == b.dtype && mayEqual(a.shape, b.shape); }

}  // namespace ptec
