// Functions of whole matrices: powers, the exponential and norms.
#include "compiler/decompose/idioms.h"
#include "compiler/ir/loop.h"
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

/// Taylor's series up to the power 19, which is exact in float64 if the norm is at most 1. It is summed as a polynomial
/// in the fourth power, whose coefficients are sums of the lower powers.
Val exponentialSeries(Val a) {
  constexpr int kStride = 4, kTerms = 20;
  Vals powers{powerOf(a, 0), a};
  while (powers.size() <= kStride) powers.push_back(powers.back().op("matmul", a));
  std::array<double, kTerms> coefficients{1};
  for (int k = 1; k < kTerms; ++k) coefficients[k] = coefficients[k - 1] / k;

  Val sum;
  for (int k = kTerms - 1; k >= 0; --k) {
    Val term = powers[k % kStride] * coefficients[k];
    sum = sum ? sum + term : term;
    if (k > 0 && k % kStride == 0) sum = sum.op("matmul", powers[kStride]);
  }
  return sum;
}

/// Squares the matrices whose count is still positive, and counts down.
Vals squareOnce(Val a, Val counts) { return {where(counts > 0, a.op("matmul", a), a), counts - 1}; }
Val isAnyPositive(Val counts) { return (counts > 0).op("any"); }

/// Squares each matrix as often as its count says.
Val squareRepeatedly(Val a, Val counts) {
  Vals state{a, counts};
  // Counts that are known at conversion need no loop.
  while (ConstantPtr goesOn = isAnyPositive(state[1]).value()->constant) {
    if (goesOn->number() == 0.0) return state[0];
    state = squareOnce(state[0], state[1]);
  }
  auto test = [](LoopBody& body) { return isAnyPositive(body.carried[1]); };
  auto step = [](LoopBody& body) { return squareOnce(body.carried[0], body.carried[1]); };
  return loopWhile(state, test, step)[0];
}

/// Halves each matrix until the series converges quickly, and squares the sum as often.
Vals matrixExponential(Call& c) {
  checkFloat(c.self());
  check(c.self().rank() >= 2, "a matrix is needed, not {}", c.self());
  Sym side = sameSize(c.self().size(-2), c.self().size(-1), "the matrix's sides");
  if (side == 1 || c.self().numel() == 0) return c.input().op("exp");
  Val a = c.input().to(DType::F64);
  Val norm = a.op("abs").sum({-2}, /*keepdim=*/true).amax({-1}, /*keepdim=*/true);
  Val isFinite = norm.op("isfinite");
  Val halvings = where(isFinite & (norm > 1), norm.op("log2").op("ceil"), 0);
  Val result = squareRepeatedly(exponentialSeries(a * (-halvings).op("exp2")), halvings);
  return where(isFinite, result, math::kNaN).to(c.self().dtype);
}

/// Over the last two dims.
Val matrixNorm(Val a, const Arg& order) {
  if (order.is<std::string>()) {
    return order.as<std::string>() == "nuc" ? a.op("linalg_svdvals").sum({-1})
                                            : a.op("linalg_vector_norm", 2, Dims{-2, -1});
  }
  double p = std::abs(order.number());
  check(p == 1 || p == 2 || std::isinf(p), "there is no matrix norm of order {}", order.number());
  int64_t summedDim = p == 1 ? -2 : -1;
  Val candidates = p == 2 ? a.op("linalg_svdvals") : a.op("abs").sum({summedDim});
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
    {.schema = "aten::matrix_exp(Tensor self) -> Tensor", .decompose = matrixExponential},
    {.schema = "aten::linalg_matrix_exp(Tensor self) -> Tensor", .decompose = matrixExponential},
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
