#include "ops/kernels/matrices.h"

#include <numeric>

#include "support/math.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

/// Calls `visit(first column, zeros)` for strips of columns, each with as many zeros as it is wide. Sums over a strip
/// stay in registers, and short rows leave few elements to scalar code.
template <class Visit>
void forEachStrip(int64_t first, int64_t end, Visit visit) {
  vectorized([=] {
    int64_t column = first;
    for (; column + 16 <= end; column += 16) visit(column, std::array<double, 16>{});
    for (; column + 4 <= end; column += 4) visit(column, std::array<double, 4>{});
    for (; column < end; ++column) visit(column, std::array<double, 1>{});
  });
}

template <size_t N>
void addToStrip(std::array<double, N>& sums, double factor, const double* from) {
  for (size_t j = 0; j < N; ++j) sums[j] += factor * from[j];
}

template <size_t N>
void addStrip(double* to, double factor, const std::array<double, N>& strip) {
  for (size_t j = 0; j < N; ++j) to[j] += factor * strip[j];
}

bool hasSafeRoot(double squares) { return squares > 0x1p-900 && squares < math::kInfinity; }

}  // namespace

void addMultiple(std::span<double> to, double factor, const double* from) {
  forEachStrip(0, std::ssize(to), [=](int64_t column, auto strip) {
    std::copy_n(from + column, strip.size(), strip.begin());
    addStrip(&to[column], factor, strip);
  });
}

double innerProduct(std::span<const double> a, const double* b) {
  constexpr size_t kSums = 8;
  return vectorized([=] {
    std::array<double, kSums> sums{};
    size_t whole = a.size() / kSums * kSums;
    for (size_t i = 0; i < whole; i += kSums) {
      for (size_t j = 0; j < kSums; ++j) sums[j] += a[i + j] * b[i + j];
    }
    double rest = 0;
    for (size_t i = whole; i < a.size(); ++i) rest += a[i] * b[i];
    return (((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]))) + rest;
  });
}

double lengthOf(double x, double y) {
  double squares = x * x + y * y;
  return hasSafeRoot(squares) ? std::sqrt(squares) : math::hypot(x, y);
}

double lengthOf(std::span<const double> x) {
  double squares = innerProduct(x, x.data());
  return hasSafeRoot(squares) ? std::sqrt(squares)
                              : std::accumulate(x.begin(), x.end(), 0.0,
                                                [](double length, double next) { return math::hypot(length, next); });
}

void Matrix::subtractRows(std::span<double> to, int64_t top, std::span<const double> factors) const {
  int64_t first = columns - std::ssize(to);
  forEachStrip(first, columns, [=, a = *this](int64_t column, auto sums) {
    for (int64_t i = 0; i < std::ssize(factors); ++i) addToStrip(sums, factors[i], &a(top + i, column));
    addStrip(&to[column - first], -1, sums);
  });
}

void Matrix::eliminateBelow(int64_t j) const {
  forEachStrip(j + 1, columns, [=, a = *this](int64_t column, auto strip) {
    std::copy_n(&a(j, column), strip.size(), strip.begin());
    for (int64_t i = j + 1; i < a.rows; ++i) addStrip(&a(i, column), -a(i, j), strip);
  });
}

void Matrix::reflectColumns(int64_t top, int64_t first, const double* v, double tau) const {
  forEachStrip(first, columns, [=, a = *this](int64_t column, auto projection) {
    for (int64_t i = top; i < a.rows; ++i) addToStrip(projection, v[i - top], &a(i, column));
    for (int64_t i = top; i < a.rows; ++i) addStrip(&a(i, column), -tau * v[i - top], projection);
  });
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
