// Matrix factorizations, which the stock runtime lacks. They compute in float64, and make LAPACK's choices of pivot and
// sign.
#include <cmath>
#include <numeric>

#include "ops/kernels/families.h"
#include "ops/kernels/matrices.h"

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
      for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= a(j, j);
      a.eliminateBelow(j);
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
      int64_t firstSolved = upper ? i + 1 : 0;
      x.subtractRows(x.row(i), firstSolved, std::span(row + firstSolved, step));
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
    // Each column is worked out as a row of the transpose, which is kept above the diagonal until the end.
    for (int64_t j = 0; j < a.rows; ++j) {
      for (int64_t i = j + 1; i < a.rows; ++i) a(j, i) = a(i, j);
      a.subtractRows(a.row(j, j), 0, a.row(j).first(j));
      if (!(a(j, j) > 0)) {
        failed = static_cast<int32_t>(j + 1);
        break;
      }
      a(j, j) = std::sqrt(a(j, j));
      double inverse = 1 / a(j, j);
      for (int64_t i = j + 1; i < a.rows; ++i) {
        a(j, i) *= inverse;
        a(i, j) = a(j, i);
      }
    }
    for (int64_t i = 0; i < a.rows; ++i) std::ranges::fill(a.row(i, i + 1), 0);
  });
}

/// Copies the reflector `j` to `room`: a 1, and then what lies below the diagonal in that column.
std::span<double> unpackReflector(Matrix packed, int64_t j, double* room) {
  room[0] = 1;
  for (int64_t i = j + 1; i < packed.rows; ++i) room[i - j] = packed(i, j);
  return {room, room + (packed.rows - j)};
}

Types inferReflectors(const Args& a) { return {likeSelf(a)[0], a.self().with(diagonalsOf(a.self()))}; }

/// Householder's QR: R on and above the diagonal, the reflectors below it, and their scales.
void findReflectors(Kernel& k) {
  Result<double> result(k), scales(k, 1);
  double* tau = scales.data();
  auto* work = k.scratch<double>(k.input().size(-2));
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t) {
    for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j, ++tau) {
      double below = lengthOf(unpackReflector(a, j, work).subspan(1));
      *tau = 0;
      if (below == 0) continue;
      double top = -std::copysign(lengthOf(below, a(j, j)), a(j, j));
      *tau = (top - a(j, j)) / top;
      for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= a(j, j) - top;
      a(j, j) = top;
      a.reflectColumns(j, j + 1, unpackReflector(a, j, work).data(), *tau);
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
  auto* work = k.scratch<double>(k.input().size(-2));
  forEachMatrix(k, result.data(), [&](Matrix x, int64_t number) {
    Matrix v{vectors.as<double>() + number * x.rows * vectors.size(-1), x.rows, vectors.size(-1)};
    for (int64_t step = 0; step < count; ++step) {
      int64_t j = k.flag("transpose") ? step : count - 1 - step;
      x.reflectColumns(j, 0, unpackReflector(v, j, work).data(), tau[number * count + j]);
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
