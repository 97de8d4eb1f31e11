// Singular values and symmetric eigenvalues of one matrix. Reflections reduce it to two or three diagonals, and the
// implicit QR algorithm does the rest. The error is a small multiple of 2^-52 times the matrix's norm.
#pragma once

#include "ops/kernels/matrices.h"

namespace ptec {

/// Where the results go. Each vector is a row. A matrix with no rows asks for no vectors, which saves most of the work.
struct Spectrum {
  double* values;
  Matrix left, right;
};

/// How many numbers `work` must hold.
inline int64_t diagonalizationWork(int64_t rows) { return (rows + 1) * rows; }

/// a = left' * diag(values) * right, with the largest value first. `a` has no more rows than columns, and is
/// overwritten. Any further rows of `right` complete its basis. If `a` is not finite, every result is NaN.
void findSingularValues(Matrix a, const Spectrum& results, double* work);

/// a = left' * diag(values) * left, with the smallest value first. `a` is symmetric; otherwise the same holds.
void findEigenvalues(Matrix a, const Spectrum& results, double* work);

}  // namespace ptec
