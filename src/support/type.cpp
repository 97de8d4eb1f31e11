#include "ptec/support/type.h"

namespace ptec {

Shape toShape(const Dims& dims) { return {dims.begin(), dims.end()}; }

Dims fixedDims(const Shape& shape) {
  Dims dims;
  for (const Sym& size : shape) dims.push_back(size.fixed());
  return dims;
}

Dims upperBounds(const Shape& shape) {
  Dims dims;
  for (const Sym& size : shape) {
    require(size.upperBound() != Range::kUnbounded, Code::Unsupported,
            "the size {} depends on the data and has no maximum; bound it with torch._check(n <= LIMIT)", size);
    dims.push_back(std::max<int64_t>(size.upperBound(), 0));
  }
  return dims;
}

Sym product(std::span<const Sym> sizes) {
  Sym result = 1;
  for (const Sym& size : sizes) result *= size;
  return result;
}

std::string toString(const Shape& shape) { return format("[{}]", join(shape)); }
std::string toString(const Type& type) { return format("{}{}", type.dtype, type.weak ? "" : toString(type.shape)); }

bool Type::isStatic() const { return std::ranges::all_of(shape, &Sym::isConstant); }

bool mayEqual(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Sym& x, const Sym& y) { return mayEqual(x, y); });
}

}  // namespace ptec
