// Singular values, symmetric eigenvalues, their vectors, and what follows from them. These need ptec's own runtime.
#include <cfloat>

#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

/// U, S and the transpose of V.
Vals singularTriple(Val a, const Arg& full) {
  Vals parts = a.ops("ptec::svd", full);
  return {parts[1].transpose(-2, -1), parts[0], parts[2]};
}

Vals linalgSvd(Call& c) {
  if (!c.has("compute_uv") || c.flag("compute_uv")) return singularTriple(c.input(), c.arg("full_matrices"));
  Val none = c.b.full({0}, 0, c.self().dtype);
  return {none, c.input().op("ptec::singular_values"), none};
}

/// `torch.svd` gives V itself, and zeros for vectors that it does not compute.
Vals torchSvd(Call& c) {
  Val a = c.input();
  if (c.flag("compute_uv")) {
    Vals parts = singularTriple(a, !c.flag("some"));
    return {parts[0], parts[1], parts[2].transpose(-2, -1)};
  }
  Val values = a.op("ptec::singular_values");
  return {c.b.full(withSize(a.shape(), -1, a.size(-2)), 0, a.dtype()), values,
          c.b.full(withSize(a.shape(), -2, a.size(-1)), 0, a.dtype())};
}

Val symmetricInput(const Call& c) {
  bool readsUpper = c.string("UPLO") == "U" || c.string("UPLO") == "u";
  return mirroredLower(readsUpper ? c.input().transpose(-2, -1) : c.input());
}

Vals symmetricEigen(Call& c) {
  if (c.has("compute_v") && !c.flag("compute_v"))
    return {symmetricInput(c).op("ptec::eigenvalues"), c.b.full({0}, 0, c.self().dtype)};
  Vals parts = symmetricInput(c).ops("ptec::eigh");
  return {parts[0], parts[1].transpose(-2, -1)};
}

Val wideInput(const Call& c) { return (c.flag("hermitian") ? mirroredLower(c.input()) : c.input()).to(DType::F64); }

/// Which singular values count as nonzero.
Val significant(const Call& c, Val values) {
  auto perMatrix = [&](std::string_view name) { return c[name].to(DType::F64).unsqueeze(-1); };
  double epsilon = c.self().dtype == DType::F64 ? DBL_EPSILON : FLT_EPSILON;
  Val absolute = c.has("atol") ? perMatrix("atol") : c.b.full({1}, 0, DType::F64);
  Val usual = c.b.full({}, max(c.self().size(-2), c.self().size(-1)), DType::F64) * epsilon;
  Val relative = c.has("rtol") ? perMatrix("rtol") : where(absolute > 0, 0, usual);
  return values > maximum(absolute, relative * values.op("linalg_vector_norm", math::kInfinity, -1, /*keepdim=*/true));
}

Vals rank(Call& c) { return significant(c, wideInput(c).op("ptec::singular_values")).sum({-1}); }

/// Each matrix is scaled down to 1 first, so that the squares of its singular values stay in range.
Vals pseudoInverse(Call& c) {
  Val a = wideInput(c);
  Val largest = a.op("linalg_vector_norm", math::kInfinity, Dims{-2, -1}, /*keepdim=*/true);
  Val scale = where(largest > 0, largest, 1);
  Vals parts = (a / scale).ops("ptec::orthogonalize");
  Val rows = parts[0], rotation = parts[1];
  Val squares = (rows * rows).sum({-1});
  Val weights = where(significant(c, squares.op("sqrt") * scale.squeeze(-1)), 1 / squares, 0).unsqueeze(-1);
  return ((rows * weights).transpose(-2, -1).op("matmul", rotation) / scale).to(c.self().dtype);
}

/// The older forms take one tolerance, which is absolute for the rank and relative for the inverse.
template <OpName general>
Vals rankAboveTolerance(Call& c) {
  return c.input().op(general.text, c.arg("tol"), /*rtol=*/0, c.arg("hermitian"));
}

template <OpName general>
Vals inverseAboveCondition(Call& c) {
  return c.input().op(general.text, /*atol=*/0, c.arg("rcond"), c.has("hermitian") && c.flag("hermitian"));
}

constexpr OpDef spectral(std::string_view schema, DecomposeFn decompose) {
  return {.schema = schema, .traits = NotStock, .decompose = decompose};
}

#define PTEC_FLOAT_TOLERANCES "*, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor"
#define PTEC_TENSOR_TOLERANCES "*, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor"

constexpr OpDef kSpectralOps[] = {
    spectral("aten::linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor, Tensor, Tensor)",
             linalgSvd),
    spectral("aten::_linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, str? driver=None) -> "
             "(Tensor, Tensor, Tensor)",
             linalgSvd),
    spectral("aten::svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor, Tensor, Tensor)", torchSvd),
    spectral("aten::linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor",
             [](Call& c) -> Vals { return c.input().op("ptec::singular_values"); }),

    spectral("aten::linalg_eigh(Tensor self, str UPLO='L') -> (Tensor, Tensor)", symmetricEigen),
    spectral("aten::_linalg_eigh(Tensor A, str UPLO='L', bool compute_v=True) -> (Tensor, Tensor)", symmetricEigen),
    spectral("aten::linalg_eigvalsh(Tensor self, str UPLO='L') -> Tensor",
             [](Call& c) -> Vals { return symmetricInput(c).op("ptec::eigenvalues"); }),

    spectral("aten::linalg_matrix_rank.atol_rtol_float(Tensor self, " PTEC_FLOAT_TOLERANCES, rank),
    spectral("aten::linalg_matrix_rank.atol_rtol_tensor(Tensor input, " PTEC_TENSOR_TOLERANCES, rank),
    spectral("aten::linalg_matrix_rank(Tensor self, float tol, bool hermitian=False) -> Tensor",
             rankAboveTolerance<"linalg_matrix_rank.atol_rtol_float">),
    spectral("aten::linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, bool hermitian=False) -> Tensor",
             rankAboveTolerance<"linalg_matrix_rank.atol_rtol_tensor">),
    spectral("aten::linalg_pinv.atol_rtol_float(Tensor self, " PTEC_FLOAT_TOLERANCES, pseudoInverse),
    spectral("aten::linalg_pinv.atol_rtol_tensor(Tensor self, " PTEC_TENSOR_TOLERANCES, pseudoInverse),
    spectral("aten::linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor",
             inverseAboveCondition<"linalg_pinv.atol_rtol_float">),
    spectral("aten::linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor",
             inverseAboveCondition<"linalg_pinv.atol_rtol_tensor">),
    spectral("aten::pinverse(Tensor self, float rcond=1.0000000000000001e-15) -> Tensor",
             inverseAboveCondition<"linalg_pinv.atol_rtol_float">),
};

}  // namespace

std::span<const OpDef> spectralOps() { return kSpectralOps; }

}  // namespace ptec
