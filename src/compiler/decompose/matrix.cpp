// Functions of whole matrices: powers, norms, and what follows from singular values.
#include <cfloat>

#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

Val powerOf(Val a, uint64_t exponent) {
  if (exponent == 0) return a.builder().op("eye", a.size(-1), a.dtype()).expand(a.shape());
  if (exponent == 1) return a;
  Val even = powerOf(a.op("matmul", a), exponent / 2);
  return exponent % 2 == 0 ? even : even.op("matmul", a);
}

Vals matrixPower(Call& c) {
  int64_t n = c.integer("n");
  return n < 0 ? powerOf(c.input().op("linalg_inv"), -n) : powerOf(c.input(), n);
}

Vals vandermonde(Call& c) {
  Val x = atLeastVector(c.input()).unsqueeze(-1);
  Shape shape = withSize(x.shape(), -1, c.has("N") ? c.sym("N") : x.size(-2));
  return where(c.b.arange(shape.back()).eq(0), 1, x).op("cumprod", -1);
}

/// In float64, A or its transpose is rotation' * rows. The rows are orthogonal, so their lengths are the singular
/// values.
struct Singular {
  explicit Singular(Val a) : isTransposed(!alwaysAtMost(a.size(-2), a.size(-1))) {
    supportOnly(!isTransposed || alwaysAtMost(a.size(-1), a.size(-2)),
                "it must be known which side of {} is the longer", a.type());
    Vals parts = (isTransposed ? a.transpose(-2, -1) : a).to(DType::F64).ops("ptec::orthogonalize");
    rows = parts[0];
    rotation = parts[1];
    values = rows.op("linalg_vector_norm", 2, -1);
  }

  bool isTransposed;
  Val rows, rotation, values;
};

Val singularValues(Val a) { return Singular(a).values.op("sort", -1, /*descending=*/true).to(a.dtype()); }

/// The symmetric matrix of which `a` holds one triangle.
Val mirrored(Val a, bool upper = false) {
  if (upper) a = a.transpose(-2, -1);
  return a.op("tril") + a.op("tril", -1).transpose(-2, -1);
}

/// Once the matrix is shifted so that no eigenvalue is negative, its eigenvalues are its singular values.
Vals symmetricEigenvalues(Call& c) {
  Val a = mirrored(c.input(), c.string("UPLO") == "U" || c.string("UPLO") == "u").to(DType::F64);
  Val shift = a.op("linalg_vector_norm", 2, Dims{-2, -1}, /*keepdim=*/true);
  Val values = Singular(a + shift * c.b.op("eye", a.size(-1), DType::F64)).values;
  return (values.op("sort") - shift.squeeze(-1)).to(c.self().dtype);
}

/// Which singular values count as nonzero.
Val significant(const Call& c, Val values) {
  auto perMatrix = [&](std::string_view name) { return c[name].to(DType::F64).unsqueeze(-1); };
  double epsilon = c.self().dtype == DType::F64 ? DBL_EPSILON : FLT_EPSILON;
  Val absolute = c.has("atol") ? perMatrix("atol") : c.b.full({1}, 0, DType::F64);
  Val usual = c.b.full({}, max(c.self().size(-2), c.self().size(-1)), DType::F64) * epsilon;
  Val relative = c.has("rtol") ? perMatrix("rtol") : where(absolute > 0, 0, usual);
  return values > maximum(absolute, relative * values.op("linalg_vector_norm", math::kInfinity, -1, /*keepdim=*/true));
}

Singular singularOf(const Call& c) { return Singular(c.flag("hermitian") ? mirrored(c.input()) : c.input()); }
Vals rank(Call& c) { return significant(c, singularOf(c).values).sum({-1}); }

Vals pseudoInverse(Call& c) {
  Singular singular = singularOf(c);
  Val weights = where(significant(c, singular.values), 1 / (singular.values * singular.values), 0).unsqueeze(-1);
  Val inverse = (singular.rows * weights).transpose(-2, -1).op("matmul", singular.rotation).to(c.self().dtype);
  return singular.isTransposed ? inverse.transpose(-2, -1) : inverse;
}

/// Over the last two dims.
Val matrixNorm(Val a, const Arg& order) {
  if (order.is<std::string>()) {
    return order.as<std::string>() == "nuc" ? singularValues(a).sum({-1}) : a.op("linalg_vector_norm", 2, Dims{-2, -1});
  }
  double p = std::abs(order.number());
  check(p == 1 || p == 2 || std::isinf(p), "there is no matrix norm of order {}", order.number());
  int64_t summedDim = p == 1 ? -2 : -1;
  Val candidates = p == 2 ? singularValues(a) : a.op("abs").sum({summedDim});
  return candidates.op("linalg_vector_norm", order.number() * math::kInfinity, -1);
}

Vals normOfMatrices(Call& c) {
  Val a = c.input().to(c.dtypeOr(c.self().dtype));
  if (c.has("dim")) a = a.op("movedim.intlist", c.arg("dim"), Dims{-2, -1});
  return matrixNorm(a, c.has("ord") ? c.arg("ord") : "nuc").view(reducedShape(c));
}

Vals linalgNorm(Call& c) {
  if (c.has("ord") && reducedList(c).size() == 2) return normOfMatrices(c);
  return c.input().op("linalg_vector_norm", c.has("ord") ? c.arg("ord") : 2, c.arg("dim"), c.arg("keepdim"),
                      c.arg("dtype"));
}

Vals conditionNumber(Call& c) {
  Val a = c.input();
  Arg order = c.has("p") ? c.arg("p") : 2;
  if (order.isNumber() && std::abs(order.number()) == 2) return matrixNorm(a, order) / matrixNorm(a, -order.number());
  Vals inverse = a.ops("linalg_inv_ex");
  return where(inverse[1].eq(0), matrixNorm(a, order) * matrixNorm(inverse[0], order), math::kInfinity);
}

constexpr OpDef kMatrixFunctions[] = {
    {.schema = "aten::matrix_power(Tensor self, int n) -> Tensor", .traits = NotStock, .decompose = matrixPower},
    {.schema = "aten::linalg_matrix_power(Tensor self, int n) -> Tensor", .traits = NotStock, .decompose = matrixPower},
    {.schema = "aten::linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor", .decompose = vandermonde},
    {.schema = "aten::linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return singularValues(c.input()); }},
    {.schema = "aten::linalg_eigvalsh(Tensor self, str UPLO='L') -> Tensor",
     .traits = NotStock,
     .decompose = symmetricEigenvalues},
    {.schema = "aten::linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool "
               "hermitian=False) -> Tensor",
     .traits = NotStock,
     .decompose = rank},
    {.schema = "aten::linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool "
               "hermitian=False) -> Tensor",
     .traits = NotStock,
     .decompose = rank},
    {.schema = "aten::linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool "
               "hermitian=False) -> Tensor",
     .traits = NotStock,
     .decompose = pseudoInverse},
    {.schema = "aten::linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, bool "
               "hermitian=False) -> Tensor",
     .traits = NotStock,
     .decompose = pseudoInverse},
    {.schema = "aten::pinverse(Tensor self, float rcond=1.0000000000000001e-15) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return c.input().op("linalg_pinv.atol_rtol_float", 0, c.arg("rcond")); }},
    {.schema = "aten::linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, *, "
               "ScalarType? dtype=None) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = normOfMatrices},
    {.schema = "aten::linalg_matrix_norm.str_ord(Tensor self, str ord='fro', int[] dim=[-2, -1], bool keepdim=False, "
               "*, ScalarType? dtype=None) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = normOfMatrices},
    {.schema = "aten::nuclear_norm(Tensor self, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = normOfMatrices},
    {.schema = "aten::nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = normOfMatrices},
    {.schema = "aten::linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, ScalarType? "
               "dtype=None) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = linalgNorm},
    {.schema = "aten::linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, ScalarType? "
               "dtype=None) -> Tensor",
     .traits = RoundsOnce | NotStock,
     .decompose = linalgNorm},
    {.schema = "aten::linalg_cond(Tensor self, Scalar? p=None) -> Tensor",
     .traits = NotStock,
     .decompose = conditionNumber},
    {.schema = "aten::linalg_cond.p_str(Tensor self, str p) -> Tensor",
     .traits = NotStock,
     .decompose = conditionNumber},
};

}  // namespace

std::span<const OpDef> matrixOps() { return kMatrixFunctions; }

}  // namespace ptec
