// What the factorizations share: float64 matrices in row-major order, and the shapes of their batches.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

/// Adds `factor` times `from` to `to`.
void addMultiple(std::span<double> to, double factor, const double* from);
/// Summed in a fixed order, in several running sums so that the loop vectorizes.
double innerProduct(std::span<const double> a, const double* b);

struct Matrix {
  double& operator()(int64_t i, int64_t j) const { return data[i * columns + j]; }
  /// The row `i` from the column `first` on.
  std::span<double> row(int64_t i, int64_t first = 0) const {
    return {data + i * columns + first, data + (i + 1) * columns};
  }
  std::span<double> all() const { return {data, data + rows * columns}; }
  /// The matrix of this size that lies `number` places further on in a batch.
  Matrix inBatch(int64_t number) const { return {data + number * rows * columns, rows, columns}; }

  /// Takes `factor` times the row `from` off the row `to`, starting at the column `first`.
  void subtractRow(int64_t to, int64_t from, double factor, int64_t first = 0) const {
    addMultiple(row(to, first), -factor, row(from, first).data());
  }
  void swapRows(int64_t a, int64_t b, int64_t first = 0) const;

  double* data = nullptr;
  int64_t rows = 0, columns = 0;
};

/// Copies the first argument to `data`, and calls `visit(matrix, its number)` for each matrix in the copy.
void forEachMatrix(const Kernel& k, double* data, FunctionRef<void(Matrix, int64_t)> visit);

/// The dims before the matrices'.
Shape batchOf(const Type& type);
/// The type of as many matrices as `type` holds, of another size.
Type matricesLike(const Type& type, const Sym& rows, const Sym& columns);
/// One entry for each element of each matrix's diagonal.
Shape diagonalsOf(const Type& type);
/// Rejects matrices that are not square.
Sym sideOf(const Type& type);

}  // namespace ptec
