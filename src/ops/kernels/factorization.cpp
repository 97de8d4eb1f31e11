// Matrix factorizations, which the stock runtime lacks. They compute in float64, and make LAPACK's choices of pivot and
// sign.
#include <numeric>

#include "ops/kernels/families.h"
#include "ops/kernels/matrices.h"
#include "support/math.h"

namespace ptec {
namespace {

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
      a.swapRows(j, pivot);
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
  checkOptional(a, "triangle", matricesLike(a.self(), a.self().size(-2), a.self().size(-2)));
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
  sideOf(a.self());  // Checks the shape.
  return {likeSelf(a)[0], {DType::I32, batchOf(a.self())}};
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
        double rest = a(i, j) - innerProduct(a.row(i).first(j), &a(j, 0));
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
/// `work` has room for a row.
void reflect(Matrix x, int64_t first, Matrix v, int64_t j, double tau, double* work) {
  std::span projection(work, std::ranges::copy(x.row(j, first), work).out);
  for (int64_t i = j + 1; i < x.rows; ++i) addMultiple(projection, v(i, j), x.row(i, first).data());
  addMultiple(x.row(j, first), -tau, work);
  for (int64_t i = j + 1; i < x.rows; ++i) addMultiple(x.row(i, first), -tau * v(i, j), work);
}

Types inferReflectors(const Args& a) { return {likeSelf(a)[0], a.self().with(diagonalsOf(a.self()))}; }

/// Householder's QR: R on and above the diagonal, the reflectors below it, and their scales.
void findReflectors(Kernel& k) {
  Result<double> result(k), scales(k, 1);
  double* tau = scales.data();
  auto* work = k.scratch<double>(k.input().size(-1));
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
      reflect(a, j + 1, a, j, *tau, work);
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
  auto* work = k.scratch<double>(k.input().size(-1));
  forEachMatrix(k, result.data(), [&](Matrix x, int64_t number) {
    Matrix v{vectors.as<double>() + number * x.rows * vectors.size(-1), x.rows, vectors.size(-1)};
    for (int64_t step = 0; step < count; ++step) {
      int64_t j = k.flag("transpose") ? step : count - 1 - step;
      reflect(x, 0, v, j, tau[number * count + j], work);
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
};

}  // namespace

std::span<const OpDef> factorizationKernels() { return kFactorizations; }

}  // namespace ptec
