#include "ops/kernels/matrices.h"

#include <numeric>

namespace ptec {

void addMultiple(std::span<double> to, double factor, const double* from) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

double innerProduct(std::span<const double> a, const double* b) {
  constexpr size_t kSums = 8;
  std::array<double, kSums> sums{};
  size_t whole = a.size() / kSums * kSums;
  for (size_t i = 0; i < whole; i += kSums) {
    for (size_t j = 0; j < kSums; ++j) sums[j] += a[i + j] * b[i + j];
  }
  double sum = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (size_t i = whole; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

void Matrix::swapRows(int64_t a, int64_t b, int64_t first) const {
  if (a != b) std::ranges::swap_ranges(row(a, first), row(b, first));
}

void forEachMatrix(const Kernel& k, double* data, FunctionRef<void(Matrix, int64_t)> visit) {
  const Tensor& x = k.input();
  copyInto(k, x, {DType::F64, x.sizes, data});
  Matrix first{data, x.size(-2), x.size(-1)};
  for (int64_t i = 0, count = x.sizes.product(0, x.rank() - 2); i < count; ++i) visit(first.inBatch(i), i);
}

Shape batchOf(const Type& type) {
  checkFloat(type);
  check(type.rank() >= 2, "a matrix is needed, not {}", type);
  return {type.shape.begin(), type.shape.end() - 2};
}

Type matricesLike(const Type& type, const Sym& rows, const Sym& columns) {
  Shape shape = batchOf(type);
  shape.push_back(rows);
  shape.push_back(columns);
  return type.with(shape);
}

Shape diagonalsOf(const Type& type) {
  Shape shape = batchOf(type);
  shape.push_back(min(type.size(-2), type.size(-1)));
  return shape;
}

Sym sideOf(const Type& type) {
  batchOf(type);  // Checks the dtype and the rank.
  return sameSize(type.size(-2), type.size(-1), "the matrix's sides");
}

}  // namespace ptec
