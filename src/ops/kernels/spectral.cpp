// Singular values and symmetric eigenvalues, with or without their vectors. Each vector is a row of its result.
#include <functional>
#include "ops/kernels/diagonalize.h"
#include "ops/kernels/families.h"

namespace ptec {
namespace {

/// Calls `visit(matrix, its results, work)` for each matrix of the first argument. `first` is the first one's results.
void forEachSpectrum(const Kernel& k, const Spectrum& first, FunctionRef<void(Matrix, Spectrum, double*)> visit) {
  const Tensor& x = k.input();
  int64_t count = std::min(x.size(-2), x.size(-1));
  auto* work = k.scratch<double>(diagonalizationWork(count));
  forEachMatrix(k, k.scratch<double>(x.numel()), [&](Matrix a, int64_t number) {
    visit(a, {first.values + number * count, first.left.inBatch(number), first.right.inBatch(number)}, work);
  });
}

/// A tall matrix is decomposed as its transpose, whose vectors are the same ones on the other sides.
void decomposeSingular(const Kernel& k, const Spectrum& first) {
  bool isTall = k.input().size(-2) > k.input().size(-1);
  double* copy = isTall ? k.scratch<double>(k.input().numel()) : nullptr;
  forEachSpectrum(k, first, [&](Matrix a, Spectrum results, double* work) {
    if (!isTall) return findSingularValues(a, results, work);
    Matrix wide{copy, a.columns, a.rows};
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j < a.columns; ++j) wide(j, i) = a(i, j);
    }
    findSingularValues(wide, {.values = results.values, .left = results.right, .right = results.left}, work);
  });
}

Matrix firstMatrixOf(const Result<double>& result, const Tensor& out) {
  return {result.data(), out.size(-2), out.size(-1)};
}

Types inferSingularValues(const Args& a) { return {a.self().with(diagonalsOf(a.self()))}; }

void singularValues(Kernel& k) {
  Result<double> values(k);
  decomposeSingular(k, {.values = values.data()});
}

Types inferSvd(const Args& a) {
  Type values = inferSingularValues(a)[0];
  auto vectorsOf = [&](const Sym& length) {
    return matricesLike(a.self(), a.has("full") && a.flag("full") ? length : values.size(-1), length);
  };
  return {values, vectorsOf(a.self().size(-2)), vectorsOf(a.self().size(-1))};
}

void svd(Kernel& k) {
  Result<double> values(k), left(k, 1), right(k, 2);
  decomposeSingular(k, {values.data(), firstMatrixOf(left, k.out(1)), firstMatrixOf(right, k.out(2))});
}

Types inferOrthogonalize(const Args& a) {
  Types parts = inferSvd(a);
  return {parts[2], parts[1]};
}

/// Gives B, whose orthogonal rows have the singular values as their lengths, and G, whose rows are orthonormal, for
/// which self = G' * B.
void orthogonalize(Kernel& k) {
  Result<double> rows(k), rotation(k, 1);
  int64_t count = k.out().sizes.product(0, k.out().rank() - 1);
  auto* values = k.scratch<double>(count);
  decomposeSingular(k, {values, firstMatrixOf(rotation, k.out(1)), firstMatrixOf(rows, k.out())});
  Matrix stacked{rows.data(), count, k.out().size(-1)};
  for (int64_t i = 0; i < count; ++i) {
    for (double& element : stacked.row(i)) element *= values[i];
  }
}

Types inferEigenvalues(const Args& a) {
  sideOf(a.self());  // Checks the shape.
  return inferSingularValues(a);
}

void eigenvalues(Kernel& k) {
  Result<double> values(k);
  forEachSpectrum(k, {.values = values.data()}, std::ref(findEigenvalues));
}

Types inferEigh(const Args& a) { return {inferEigenvalues(a)[0], likeSelf(a)[0]}; }

void eigh(Kernel& k) {
  Result<double> values(k), vectors(k, 1);
  forEachSpectrum(k, {.values = values.data(), .left = firstMatrixOf(vectors, k.out(1))}, std::ref(findEigenvalues));
}

constexpr OpDef kSpectral[] = {
    {.schema = "ptec::singular_values(Tensor self) -> Tensor",
     .out = "ptec::singular_values.out",
     .traits = NotStock,
     .infer = inferSingularValues,
     .kernel = singularValues},
    {.schema = "ptec::svd(Tensor self, bool full) -> (Tensor values, Tensor left, Tensor right)",
     .out = "ptec::svd.out",
     .traits = NotStock,
     .infer = inferSvd,
     .kernel = svd},
    {.schema = "ptec::orthogonalize(Tensor self) -> (Tensor, Tensor)",
     .out = "ptec::orthogonalize.out",
     .traits = NotStock,
     .infer = inferOrthogonalize,
     .kernel = orthogonalize},
    // These two read both triangles, which must agree.
    {.schema = "ptec::eigenvalues(Tensor self) -> Tensor",
     .out = "ptec::eigenvalues.out",
     .traits = NotStock,
     .infer = inferEigenvalues,
     .kernel = eigenvalues},
    {.schema = "ptec::eigh(Tensor self) -> (Tensor values, Tensor vectors)",
     .out = "ptec::eigh.out",
     .traits = NotStock,
     .infer = inferEigh,
     .kernel = eigh},
};

}  // namespace

std::span<const OpDef> spectralKernels() { return kSpectral; }

}  // namespace ptec
