// Symmetric matrices as L * D * L', where D has blocks of one or two rows.
//
// The factors are stored as LAPACK's `sytrf` stores them. A pivot is the row that was swapped in, counted from 1. Both
// pivots of a block of two rows are negative.
#include <cmath>

#include "ops/kernels/families.h"
#include "ops/kernels/matrices.h"

namespace ptec {
namespace {

/// A block of D, and the row that is swapped with its last.
struct PivotBlock {
  int64_t last() const { return first + size - 1; }

  /// Divides a vector with an element for each of the block's rows by the block, which lies in `factors`.
  void divide(Matrix factors, double& upper, double& lower) const {
    if (size == 1) {
      upper /= factors(first, first);
      return;
    }
    // The element beside the diagonal is the largest, so dividing by it first avoids overflow.
    double beside = factors(last(), first);
    double top = factors(first, first) / beside, bottom = factors(last(), last()) / beside;
    double x = upper / beside, y = lower / beside;
    upper = (bottom * x - y) / (top * bottom - 1);
    lower = (top * y - x) / (top * bottom - 1);
  }

  int64_t first, size, swapped;
};

/// Bunch and Kaufman's choice, which bounds the growth of the elements.
PivotBlock choosePivotBlock(Matrix a, int64_t j) {
  constexpr double kShare = 0.6403882032022076;  // (1 + sqrt(17)) / 8
  int64_t rival = j;
  double columnMax = 0;
  for (int64_t i = j + 1; i < a.rows; ++i) {
    if (!(std::abs(a(i, j)) > columnMax)) continue;
    columnMax = std::abs(a(i, j));
    rival = i;
  }
  double own = std::abs(a(j, j));
  if (!(own < kShare * columnMax)) return {.first = j, .size = 1, .swapped = j};

  double rowMax = 0;
  for (int64_t i = j; i < a.rows; ++i) {
    if (i != rival) rowMax = std::max(rowMax, std::abs(a(rival, i)));
  }
  if (own >= kShare * columnMax * (columnMax / rowMax)) return {.first = j, .size = 1, .swapped = j};
  return {.first = j, .size = std::abs(a(rival, rival)) >= kShare * rowMax ? 1 : 2, .swapped = rival};
}

Types inferLdl(const Args& a) {
  sideOf(a.self());  // Checks the shape.
  return {likeSelf(a)[0], {DType::I32, diagonalsOf(a.self())}, {DType::I32, batchOf(a.self())}};
}

/// Takes a whole symmetric matrix. Gives the factors in its lower triangle, the pivots, and the first block that is
/// zero or NaN.
void factorLdl(Kernel& k) {
  Result<double> result(k);
  auto* pivots = k.out(1).as<int32_t>();
  forEachMatrix(k, result.data(), [&](Matrix a, int64_t number) {
    int32_t& failed = k.out(2).as<int32_t>()[number];
    failed = 0;
    for (int64_t j = 0; j < a.rows;) {
      PivotBlock block = choosePivotBlock(a, j);
      a.swapRows(block.last(), block.swapped, j);
      for (int64_t i = j; i < a.rows; ++i) std::swap(a(i, block.last()), a(i, block.swapped));
      auto pivot = static_cast<int32_t>(block.swapped + 1);
      pivots = std::fill_n(pivots, block.size, block.size == 1 ? pivot : -pivot);

      bool isSingular = block.size == 1 && !(std::abs(a(j, j)) > 0);
      if (isSingular && failed == 0) failed = pivot;
      j += block.size;
      for (int64_t i = j; i < a.rows && !isSingular; ++i) {
        block.divide(a, a(i, block.first), a(i, block.last()));
        for (int64_t from = block.first; from < j; ++from) a.subtractRow(i, from, a(i, from), j);
      }
    }
  });
}

Types inferSolveLdl(const Args& a) {
  Type factors = matricesLike(a.self(), a.self().size(-2), a.self().size(-2));
  checkOptional(a, "factors", factors);
  checkOptional(a, "pivots", {DType::I64, diagonalsOf(factors)});
  return likeSelf(a);
}

PivotBlock readPivotBlock(std::span<const int64_t> pivots, int64_t first) {
  int64_t rows = std::ssize(pivots), pivot = pivots[first];
  bool isWhole = pivot > 0 || (pivot < 0 && first + 1 < rows && pivots[first + 1] == pivot);
  require(isWhole && -rows <= pivot && pivot <= rows, Code::Execution, "the pivot {} does not suit {} rows", pivot,
          rows);
  return {.first = first, .size = pivot > 0 ? 1 : 2, .swapped = std::abs(pivot) - 1};
}

/// Solves L * D * L' * X = self.
void solveLdl(Kernel& k) {
  Result<double> result(k);
  int64_t side = k.input().size(-2);
  Matrix batch{k.converted(k["factors"], DType::F64).as<double>(), side, side};
  const auto* allPivots = elements<int64_t>(k, k["pivots"]);
  forEachMatrix(k, result.data(), [&](Matrix x, int64_t number) {
    Matrix factors = batch.inBatch(number);
    std::span pivots(allPivots + number * side, allPivots + (number + 1) * side);
    for (int64_t j = 0; j < side;) {
      PivotBlock block = readPivotBlock(pivots, j);
      x.swapRows(block.last(), block.swapped);
      for (; j <= block.last(); ++j) {
        for (int64_t i = block.last() + 1; i < side; ++i) x.subtractRow(i, j, factors(i, j));
      }
      for (int64_t i = 0; i < x.columns; ++i) block.divide(factors, x(block.first, i), x(block.last(), i));
    }
    for (int64_t j = side - 1; j >= 0;) {
      PivotBlock block = readPivotBlock(pivots, pivots[j] > 0 ? j : j - 1);
      for (; j >= block.first; --j) {
        for (int64_t i = block.last() + 1; i < side; ++i) x.subtractRow(j, i, factors(i, j));
      }
      x.swapRows(block.last(), block.swapped);
    }
  });
}

constexpr OpDef kLdl[] = {
    {.schema = "ptec::ldl(Tensor self) -> (Tensor, Tensor, Tensor)",
     .out = "ptec::ldl.out",
     .traits = NotStock,
     .infer = inferLdl,
     .kernel = factorLdl},
    {.schema = "ptec::ldl_solve(Tensor self, Tensor factors, Tensor pivots) -> Tensor",
     .out = "ptec::ldl_solve.out",
     .traits = NotStock,
     .infer = inferSolveLdl,
     .kernel = solveLdl},
};

}  // namespace

std::span<const OpDef> ldlKernels() { return kLdl; }

}  // namespace ptec
