// What the factorizations share: float64 matrices in row-major order, and the shapes of their batches.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

/// Adds `factor` times `from` to `to`.
void addMultiple(std::span<double> to, double factor, const double* from);
/// Summed in a fixed order, in several running sums so that the loop vectorizes.
double innerProduct(std::span<const double> a, const double* b);
/// `hypot`, but several times quicker wherever the squares neither overflow nor vanish.
double lengthOf(double x, double y);
double lengthOf(std::span<const double> x);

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
  /// Takes `factors[i]` times each row `top + i` off `to`, which stands for the last columns of another row.
  void subtractRows(std::span<double> to, int64_t top, std::span<const double> factors) const;
  /// Takes the row `j`, times their element in the column `j`, off the later rows. Only the later columns change.
  void eliminateBelow(int64_t j) const;
  /// Multiplies the rows from `top` on by I - tau * v * v' from the left, starting at the column `first`.
  void reflectColumns(int64_t top, int64_t first, const double* v, double tau) const;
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
