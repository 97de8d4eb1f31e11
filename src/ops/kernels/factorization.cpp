// Matrix factorizations, which the stock runtime lacks. They compute in float64, and make LAPACK's choices of pivot and
// sign.
#include <numeric>

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"
#include "support/math.h"

namespace ptec {
namespace {

struct Matrix {
  double& operator()(int64_t row, int64_t column) const { return data[row * columns + column]; }
  /// Takes `factor` times the row `from` off the row `to`, starting at the column `first`.
  void subtractRow(int64_t to, int64_t from, double factor, int64_t first = 0) const {
    for (int64_t j = first; j < columns; ++j) (*this)(to, j) -= factor * (*this)(from, j);
  }

  double* data;
  int64_t rows, columns;
};

/// Copies the first argument to `data`, and calls `visit(matrix, its number)` for each matrix in the copy.
void forEachMatrix(const Kernel& k, double* data, FunctionRef<void(Matrix, int64_t)> visit) {
  const Tensor& x = k.input();
  copyInto(k, x, {DType::F64, x.sizes, data});
  for (int64_t i = 0, count = x.sizes.product(0, x.rank() - 2); i < count; ++i)
    visit({data + i * x.size(-2) * x.size(-1), x.size(-2), x.size(-1)}, i);
}

/// The dims before the matrices'.
Shape batchOf(const Type& type) {
  checkFloat(type);
  check(type.rank() >= 2, "a matrix is needed, not {}", type);
  return {type.shape.begin(), type.shape.end() - 2};
}

/// One entry for each element of each matrix's diagonal.
Shape diagonalsOf(const Type& type) {
  Shape shape = batchOf(type);
  shape.push_back(min(type.size(-2), type.size(-1)));
  return shape;
}

Types inferLu(const Args& a) {
  return {likeSelf(a)[0], {DType::I32, diagonalsOf(a.self())}, {DType::I32, batchOf(a.self())}};
}

/// Gaussian elimination with partial pivoting. Pivots, and the first zero on the diagonal, count from 1.
void lu(Kernel& k) {
  Result<double> result(k);
  auto* pivots = k.out(1).as<int32_t>();
  auto* firstZero = k.out(2).as<int32_t>();
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t number) {
    firstZero[number] = 0;
    for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j) {
      int64_t pivot = j;
      for (int64_t i = j + 1; i < a.rows; ++i) {
        if (std::abs(a(i, j)) > std::abs(a(pivot, j))) pivot = i;
      }
      *pivots++ = static_cast<int32_t>(pivot + 1);
      if (pivot != j) std::swap_ranges(&a(j, 0), &a(j, 0) + a.columns, &a(pivot, 0));
      if (a(j, j) == 0) {
        if (firstZero[number] == 0) firstZero[number] = static_cast<int32_t>(j + 1);
        continue;
      }
      for (int64_t i = j + 1; i < a.rows; ++i) {
        a(i, j) /= a(j, j);
        a.subtractRow(i, j, a(i, j), j + 1);
      }
    }
  });
}

Types inferRowOrder(const Args& a) {
  Shape shape = a.self().shape;
  check(!shape.empty() && mayBeAtMost(shape.back(), a.sym("rows")), "{} cannot be the pivots of {} rows", a.self(),
        a.sym("rows"));
  shape.back() = a.sym("rows");
  return {{DType::I64, shape}};
}

/// Which row of the original stands in each row after the swaps that the pivots record.
void rowOrder(Kernel& k) {
  const auto* pivots = elements<int64_t>(k, k.input());
  int64_t rows = k.out().size(-1);
  for (int64_t first = 0; first < k.out().numel(); first += rows) {
    int64_t* order = k.out().as<int64_t>() + first;
    std::iota(order, order + rows, 0);
    for (int64_t j = 0; j < k.input().size(-1); ++j, ++pivots) {
      require(*pivots >= 1 && *pivots <= rows, Code::Execution, "the pivot {} is not one of {} rows", *pivots, rows);
      std::swap(order[j], order[*pivots - 1]);
    }
  }
}

Types inferSubstitute(const Args& a) {
  Shape shape = batchOf(a.self());
  shape.insert(shape.end(), 2, a.self().size(-2));
  checkOptional(a, "triangle", a.self().with(shape));
  return likeSelf(a);
}

/// Solves triangle * X = self, reading only the one triangle.
void substitute(Kernel& k) {
  Result<double> result(k);
  const auto* triangles = elements<double>(k, k["triangle"]);
  bool upper = k.flag("upper"), unit = k.flag("unitriangular");
  forEachMatrix(k, result.data(), [&](Matrix x, int64_t number) {
    for (int64_t step = 0, n = x.rows; step < n; ++step) {
      int64_t i = upper ? n - 1 - step : step;
      const double* row = triangles + (number * n + i) * n;
      for (int64_t solved = upper ? i + 1 : 0; solved < (upper ? n : i); ++solved)
        x.subtractRow(i, solved, row[solved]);
      if (unit) continue;
      for (int64_t j = 0; j < x.columns; ++j) x(i, j) /= row[i];
    }
  });
}

Types inferCholesky(const Args& a) {
  Shape batch = batchOf(a.self());
  sameSize(a.self().size(-2), a.self().size(-1), "the matrix's sides");
  return {likeSelf(a)[0], {DType::I32, batch}};
}

/// The lower factor, and the order of the first leading minor that is not positive definite.
void cholesky(Kernel& k) {
  Result<double> result(k);
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t number) {
    int32_t& failed = k.out(1).as<int32_t>()[number];
    failed = 0;
    for (int64_t i = 0; i < a.rows; ++i) {
      std::fill(&a(i, i) + 1, &a(i, 0) + a.columns, 0);
      for (int64_t j = 0; j <= i && failed == 0; ++j) {
        double rest = a(i, j) - std::inner_product(&a(i, 0), &a(i, j), &a(j, 0), 0.0);
        if (j < i) {
          a(i, j) = rest / a(j, j);
        } else if (rest > 0) {
          a(i, i) = std::sqrt(rest);
        } else {
          a(i, i) = rest;
          failed = static_cast<int32_t>(i + 1);
        }
      }
    }
  });
}

/// Applies I - tau * v * v' to the columns of `x` from `first` on. v is 1 at row j, and below that column j of `v`.
void reflect(Matrix x, int64_t first, Matrix v, int64_t j, double tau) {
  for (int64_t column = first; column < x.columns; ++column) {
    double projection = x(j, column);
    for (int64_t i = j + 1; i < x.rows; ++i) projection += v(i, j) * x(i, column);
    x(j, column) -= tau * projection;
    for (int64_t i = j + 1; i < x.rows; ++i) x(i, column) -= tau * projection * v(i, j);
  }
}

Types inferReflectors(const Args& a) { return {likeSelf(a)[0], a.self().with(diagonalsOf(a.self()))}; }

/// Householder's QR: R on and above the diagonal, the reflectors below it, and their scales.
void findReflectors(Kernel& k) {
  Result<double> result(k), scales(k, 1);
  double* tau = scales.data();
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t) {
    for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j, ++tau) {
      double below = 0;
      for (int64_t i = j + 1; i < a.rows; ++i) below = math::hypot(below, a(i, j));
      *tau = 0;
      if (below == 0) continue;
      double top = -std::copysign(math::hypot(below, a(j, j)), a(j, j));
      *tau = (top - a(j, j)) / top;
      for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= a(j, j) - top;
      a(j, j) = top;
      reflect(a, j + 1, a, j, *tau);
    }
  });
}

Types inferReflect(const Args& a) {
  const Type &vectors = a.type("reflectors"), &scales = a.type("tau");
  Shape batch = batchOf(a.self());
  check(mayEqual(batchOf(vectors), batch) && mayEqual(vectors.size(-2), a.self().size(-2)) && scales.rank() > 0 &&
            mayEqual({scales.shape.begin(), scales.shape.end() - 1}, batch) &&
            mayBeAtMost(scales.size(-1), diagonalsOf(vectors).back()),
        "the reflectors {} and scales {} do not suit {}", vectors, scales, a.self());
  return likeSelf(a);
}

/// Q * self, or Q' * self.
void applyReflectors(Kernel& k) {
  Result<double> result(k);
  Tensor vectors = k.converted(k["reflectors"], DType::F64);
  const auto* tau = elements<double>(k, k["tau"]);
  int64_t count = k["tau"].size(-1);
  forEachMatrix(k, result.data(), [&](Matrix x, int64_t number) {
    Matrix v{vectors.as<double>() + number * x.rows * vectors.size(-1), x.rows, vectors.size(-1)};
    for (int64_t step = 0; step < count; ++step) {
      int64_t j = k.flag("transpose") ? step : count - 1 - step;
      reflect(x, 0, v, j, tau[number * count + j]);
    }
  });
}

Types inferOrthogonalize(const Args& a) {
  Shape shape = batchOf(a.self());
  shape.insert(shape.end(), 2, a.self().size(-2));
  return {likeSelf(a)[0], a.self().with(shape)};
}

/// Rotates the rows p and q of `a` until they are orthogonal, and those of `turns` alike. False if they were already.
bool rotateRows(Matrix a, Matrix turns, int64_t p, int64_t q) {
  auto dot = [&](int64_t i, int64_t j) { return std::inner_product(&a(i, 0), &a(i, 0) + a.columns, &a(j, 0), 0.0); };
  double pp = dot(p, p), qq = dot(q, q), pq = dot(p, q);
  if (!(std::abs(pq) > 0x1p-52 * std::sqrt(pp) * std::sqrt(qq))) return false;
  double angle = math::atan(2 * pq / (qq - pp)) / 2;
  double cosine = math::cos(angle), sine = math::sin(angle);
  for (Matrix m : {a, turns}) {
    for (int64_t j = 0; j < m.columns; ++j) {
      double x = m(p, j), y = m(q, j);
      m(p, j) = cosine * x - sine * y;
      m(q, j) = sine * x + cosine * y;
    }
  }
  return true;
}

/// One-sided Jacobi: gives B with orthogonal rows, whose lengths are the singular values, and the rotation G for which
/// B = G * self.
void orthogonalize(Kernel& k) {
  constexpr int kMaxSweeps = 40;
  Result<double> result(k), rotations(k, 1);
  std::fill_n(rotations.data(), k.out(1).numel(), 0);
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t number) {
    Matrix turns{rotations.data() + number * a.rows * a.rows, a.rows, a.rows};
    for (int64_t i = 0; i < a.rows; ++i) turns(i, i) = 1;
    std::span all(a.data, a.rows * a.columns);
    if (!std::ranges::all_of(all, [](double x) { return std::isfinite(x); })) std::ranges::fill(all, math::kNaN);
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      bool changed = false;
      for (int64_t p = 0; p < a.rows; ++p) {
        for (int64_t q = p + 1; q < a.rows; ++q) changed |= rotateRows(a, turns, p, q);
      }
      if (!changed) break;
    }
  });
}

constexpr OpDef kFactorizations[] = {
    {.schema = "ptec::lu(Tensor self) -> (Tensor, Tensor, Tensor)",
     .out = "ptec::lu.out",
     .traits = NotStock,
     .infer = inferLu,
     .kernel = lu},
    {.schema = "ptec::row_order(Tensor pivots, SymInt rows) -> Tensor",
     .out = "ptec::row_order.out",
     .traits = NotStock,
     .infer = inferRowOrder,
     .kernel = rowOrder},
    {.schema = "ptec::substitute(Tensor self, Tensor triangle, bool upper, bool unitriangular) -> Tensor",
     .out = "ptec::substitute.out",
     .traits = NotStock,
     .infer = inferSubstitute,
     .kernel = substitute},
    {.schema = "ptec::cholesky(Tensor self) -> (Tensor, Tensor)",
     .out = "ptec::cholesky.out",
     .traits = NotStock,
     .infer = inferCholesky,
     .kernel = cholesky},
    {.schema = "aten::geqrf(Tensor self) -> (Tensor, Tensor)",
     .out = "geqrf.a",
     .traits = NotStock,
     .infer = inferReflectors,
     .kernel = findReflectors},
    {.schema = "ptec::reflect(Tensor self, Tensor reflectors, Tensor tau, bool transpose) -> Tensor",
     .out = "ptec::reflect.out",
     .traits = NotStock,
     .infer = inferReflect,
     .kernel = applyReflectors},
    {.schema = "ptec::orthogonalize(Tensor self) -> (Tensor, Tensor)",
     .out = "ptec::orthogonalize.out",
     .traits = NotStock,
     .infer = inferOrthogonalize,
     .kernel = orthogonalize},
};

}  // namespace

std::span<const OpDef> factorizationKernels() { return kFactorizations; }

}  // namespace ptec
