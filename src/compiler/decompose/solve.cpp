// Linear systems, inverses, determinants and the factorizations behind them. These need ptec's own runtime.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Val transposed(Val x) { return x.transpose(-2, -1); }
Val transposedIf(bool condition, Val x) { return condition ? transposed(x) : x; }
bool isSet(const Call& c, std::string_view flag, bool otherwise) { return c.has(flag) ? c.flag(flag) : otherwise; }

/// The operators here come in variants that return more or less of one list. Results past its end are not computed.
Vals leading(const Call& c, Vals results) {
  results.resize(c.op().resultCount);
  return results;
}

Shape batchOf(Val matrices) {
  check(matrices.rank() >= 2, "a matrix is needed, not {}", matrices.type());
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

Val withBatch(Val matrices, Shape batch) {
  batch.insert(batch.end(), {matrices.size(-2), matrices.size(-1)});
  return matrices.expand(batch);
}

/// Matrices with the rows of `x`, `columns` columns, and ones on the diagonal.
Val identityFor(Val x, const Sym& columns) {
  return withBatch(x.builder().op("eye.m", x.size(-2), columns, x.dtype()), batchOf(x));
}

/// The part of a square matrix that is read.
struct TriangularPart {
  bool isUpper = false;
  /// The diagonal is taken to hold ones.
  bool hasUnitDiagonal = false;
};

/// Solves a triangular system by forward or back substitution.
Val substitute(Val triangle, Val right, TriangularPart part) {
  Shape batch = broadcast(batchOf(triangle), batchOf(right));
  return withBatch(right, batch).op("ptec::substitute", withBatch(triangle, batch), part.isUpper, part.hasUnitDiagonal);
}

/// The packed factors, the pivots and LAPACK's `info`.
Vals factor(const Call& c, Val a, bool checkErrors) {
  supportOnly(isSet(c, "pivot", /*otherwise=*/true), "LU without pivoting is not supported, as in PyTorch on the CPU");
  Vals factors = a.ops("ptec::lu");
  if (checkErrors) c.b.assertTrue(factors[2].eq(0), "the matrix is not singular");
  return factors;
}

/// P in A = P L U.
Val permutationMatrix(Val packed, Val pivots) {
  Val order = pivots.op("ptec::row_order", packed.size(-2));
  return order.unsqueeze(-2).eq(packed.builder().arange(packed.size(-2)).unsqueeze(1)).to(packed.dtype());
}

Vals unpack(Val packed, Val pivots) {
  Sym rank = min(packed.size(-2), packed.size(-1));
  return {permutationMatrix(packed, pivots), packed.slice(-1, 0, rank).op("tril", -1) + identityFor(packed, rank),
          packed.slice(-2, 0, rank).op("triu")};
}

Vals unpackChosen(Call& c) {
  Vals parts = unpack(c.input(), c["LU_pivots"]);
  Val none = c.b.full({0}, 0, c.self().dtype);
  if (!c.flag("unpack_pivots")) parts[0] = none;
  if (!c.flag("unpack_data")) {
    parts[1] = none;
    parts[2] = none;
  }
  return parts;
}

Vals lu(Call& c) {
  Vals factors = factor(c, c.input(), /*checkErrors=*/false);
  return unpack(factors[0], factors[1]);
}

/// Which system is solved: A X = B, or X A = B if not `left`; with A transposed if `adjoint`.
struct SystemForm {
  bool left = true;
  bool adjoint = false;
};

Val solveFactored(Val packed, Val pivots, Val b, SystemForm form = {}) {
  if (!form.left) return transposed(solveFactored(packed, pivots, transposed(b), {.adjoint = !form.adjoint}));
  Val permutation = permutationMatrix(packed, pivots);
  Val flipped = transposed(packed);
  if (form.adjoint) {
    Val halfway = substitute(flipped, b, {.isUpper = false});
    return permutation.op("matmul", substitute(flipped, halfway, {.isUpper = true, .hasUnitDiagonal = true}));
  }
  Val permuted = transposed(permutation).op("matmul", b);
  Val halfway = substitute(packed, permuted, {.isUpper = false, .hasUnitDiagonal = true});
  return substitute(packed, halfway, {.isUpper = true});
}

/// The solution, then what `factor` gives.
Vals solve(Call& c) {
  Val a = c.input();
  Val b = c["B"];
  Vals results = factor(c, a, isSet(c, "check_errors", /*otherwise=*/true));
  bool isVector = b.rank() == 1 || b.shape() == Shape(a.shape().begin(), a.shape().end() - 1);
  Val x = solveFactored(results[0], results[1], isVector ? b.unsqueeze(-1) : b, {.left = c.flag("left")});
  results.insert(results.begin(), isVector ? x.squeeze(-1) : x);
  return results;
}

Vals solveWithInfo(Call& c) {
  Vals results = solve(c);
  return {results[0], results[3]};
}

Vals inverseWithInfo(Call& c) {
  Val a = c.input();
  return a.ops("linalg_solve_ex", identityFor(a, a.size(-2)), /*left=*/true,
               isSet(c, "check_errors", /*otherwise=*/true));
}

Vals tensorInverse(Call& c) {
  Shape shape = c.self().shape;
  auto middle = shape.begin() + wrapDim(c.integer("ind"), c.self().rank() + 1);
  Sym side = product({shape.begin(), middle});
  std::rotate(shape.begin(), middle, shape.end());
  return c.input().view({side, side}).op("linalg_inv").view(shape);
}

Vals tensorSolve(Call& c) {
  Val a = c.input();
  Val b = c["other"];
  Dims moved = c.has("dims") ? c.integers("dims") : Dims();
  Dims places;
  for (int i = -moved.size(); i < 0; ++i) places.push_back(i);
  a = a.op("movedim.intlist", moved, places);
  check(b.rank() <= a.rank(), "{} has too many dims for {}", b.type(), a.type());
  return a.view({b.numel(), b.numel()})
      .op("linalg_solve", b.flatten())
      .view({a.shape().begin() + b.rank(), a.shape().end()});
}

/// Numbers whose product is the determinant.
Val determinantFactors(const Call& c) {
  Vals factors = factor(c, c.input(), /*checkErrors=*/false);
  Val diagonal = factors[0].op("linalg_diagonal");
  Val swapped = factors[1].ne(c.b.arange(diagonal.size(-1)) + 1);
  return where(swapped, -diagonal, diagonal);
}

Vals determinant(Call& c) { return leading(c, determinantFactors(c).op("prod.dim_int", -1)); }

Vals signAndLogDeterminant(Call& c) {
  Val factors = determinantFactors(c);
  return leading(c, {factors.op("sign").op("prod.dim_int", -1), factors.op("abs").op("log").sum({-1})});
}

Vals logDeterminant(Call& c) {
  Vals parts = c.input().ops("linalg_slogdet");
  return parts[0].op("log") + parts[1];
}

Vals solveTriangular(Call& c) {
  bool flips = !c.flag("left");
  Val a = transposedIf(flips, c.input());
  Val b = transposedIf(flips, c["B"]);
  TriangularPart part{.isUpper = c.flag("upper") != flips, .hasUnitDiagonal = c.flag("unitriangular")};
  return transposedIf(flips, substitute(a, b, part));
}

Vals triangularSolve(Call& c) {
  bool flips = c.flag("transpose");
  TriangularPart part{.isUpper = c.flag("upper") != flips, .hasUnitDiagonal = c.flag("unitriangular")};
  Val x = substitute(transposedIf(flips, c["A"]), c.input(), part);
  return {x, withBatch(c["A"], batchOf(x))};
}

Vals cholesky(Call& c) {
  Vals results = transposedIf(c.flag("upper"), c.input()).ops("ptec::cholesky");
  if (isSet(c, "check_errors", /*otherwise=*/true)) c.b.assertTrue(results[1].eq(0), "the matrix is positive definite");
  results[0] = transposedIf(c.flag("upper"), results[0]);
  return leading(c, results);
}

Vals choleskySolve(Call& c) {
  Val lower = transposedIf(c.flag("upper"), c["input2"]);
  Val upper = transposed(lower);
  return substitute(upper, substitute(lower, c.input(), {.isUpper = false}), {.isUpper = true});
}

Vals choleskyInverse(Call& c) {
  return identityFor(c.input(), c.self().size(-2)).op("cholesky_solve", c.input(), c.arg("upper"));
}

Vals factorSymmetric(Call& c) {
  Vals results = mirroredLower(c.input()).ops("ptec::ldl");
  if (isSet(c, "check_errors", /*otherwise=*/true)) c.b.assertTrue(results[2].eq(0), "the matrix is not singular");
  results[0] = results[0].op("tril");
  return leading(c, results);
}

Vals solveSymmetric(Call& c) {
  Shape batch = broadcast(batchOf(c["LD"]), batchOf(c["B"]));
  Val pivots = withBatch(c["pivots"].to(DType::I64).unsqueeze(-1), batch).squeeze(-1);
  return withBatch(c["B"], batch).op("ptec::ldl_solve", withBatch(c["LD"], batch), pivots);
}

std::string_view qrMode(const Call& c) {
  if (c.has("mode")) return c.string("mode");
  return c.flag("some") ? "reduced" : "complete";
}

Vals qr(Call& c) {
  std::string_view mode = qrMode(c);
  Val a = c.input();
  Vals packed = a.ops("geqrf");
  Sym inner = mode == "complete" ? a.size(-2) : min(a.size(-2), a.size(-1));
  Val q = identityFor(a, inner).op("ptec::reflect", packed[0], packed[1], /*transpose=*/false);
  return {mode == "r" ? c.b.full({0}, 0, a.dtype()) : q, packed[0].slice(-2, 0, inner).op("triu")};
}

Vals householderProduct(Call& c) {
  return identityFor(c.input(), c.self().size(-1))
      .op("ptec::reflect", c.input(), c.b.number(c.all()[1]), /*transpose=*/false);
}

Vals multiplyByQ(Call& c) {
  bool flips = !c.flag("left");
  Val x = transposedIf(flips, c["input3"]);
  return transposedIf(flips, x.op("ptec::reflect", c.input(), c["input2"], c.flag("transpose") != flips));
}

constexpr OpDef kSolvers[] = {
    {.schema = "aten::linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return leading(c, factor(c, c.input(), /*checkErrors=*/true)); }},
    {.schema =
         "aten::linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return factor(c, c.input(), c.flag("check_errors")); }},
    {.schema = "aten::_lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) -> (Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return factor(c, c.input(), /*checkErrors=*/false); }},
    {.schema = "aten::linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = lu},
    {.schema = "aten::lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> "
               "(Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = unpackChosen},
    {.schema =
         "aten::linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals {
       return solveFactored(c.input(), c["pivots"], c["B"], {.left = c.flag("left"), .adjoint = c.flag("adjoint")});
     }},
    {.schema = "aten::lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return solveFactored(c["LU_data"], c["LU_pivots"], c.input()); }},
    {.schema = "aten::linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return solve(c)[0]; }},
    {.schema =
         "aten::linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = solveWithInfo},
    {.schema = "aten::_linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor, "
               "Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = solve},
    {.schema = "aten::linalg_inv(Tensor A) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return inverseWithInfo(c)[0]; }},
    {.schema = "aten::inverse(Tensor self) -> Tensor",
     .traits = NotStock,
     .decompose = [](Call& c) -> Vals { return inverseWithInfo(c)[0]; }},
    {.schema = "aten::linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = inverseWithInfo},
    {.schema = "aten::linalg_tensorinv(Tensor self, int ind=2) -> Tensor",
     .traits = NotStock,
     .decompose = tensorInverse},
    {.schema = "aten::linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor",
     .traits = NotStock,
     .decompose = tensorSolve},
    {.schema = "aten::det(Tensor self) -> Tensor", .traits = NotStock, .decompose = determinant},
    {.schema = "aten::linalg_det(Tensor A) -> Tensor", .traits = NotStock, .decompose = determinant},
    {.schema = "aten::_linalg_det(Tensor A) -> (Tensor, Tensor, Tensor)", .traits = NotStock, .decompose = determinant},
    {.schema = "aten::slogdet(Tensor self) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = signAndLogDeterminant},
    {.schema = "aten::linalg_slogdet(Tensor A) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = signAndLogDeterminant},
    {.schema = "aten::_linalg_slogdet(Tensor A) -> (Tensor, Tensor, Tensor, Tensor)",
     .traits = NotStock,
     .decompose = signAndLogDeterminant},
    {.schema = "aten::logdet(Tensor self) -> Tensor", .traits = NotStock, .decompose = logDeterminant},

    {.schema = "aten::linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool "
               "unitriangular=False) -> Tensor",
     .traits = NotStock,
     .decompose = solveTriangular},
    {.schema = "aten::triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool "
               "unitriangular=False) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = triangularSolve},
    {.schema = "aten::cholesky(Tensor self, bool upper=False) -> Tensor", .traits = NotStock, .decompose = cholesky},
    {.schema = "aten::linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor",
     .traits = NotStock,
     .decompose = cholesky},
    {.schema =
         "aten::linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = cholesky},
    {.schema = "aten::cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor",
     .traits = NotStock,
     .decompose = choleskySolve},
    {.schema = "aten::cholesky_inverse(Tensor self, bool upper=False) -> Tensor",
     .traits = NotStock,
     .decompose = choleskyInverse},
    {.schema = "aten::linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = factorSymmetric},
    {.schema = "aten::linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> (Tensor, "
               "Tensor, Tensor)",
     .traits = NotStock,
     .decompose = factorSymmetric},
    {.schema = "aten::linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
     .traits = NotStock,
     .decompose = solveSymmetric},

    {.schema = "aten::qr(Tensor self, bool some=True) -> (Tensor, Tensor)", .traits = NotStock, .decompose = qr},
    {.schema = "aten::linalg_qr(Tensor A, str mode='reduced') -> (Tensor, Tensor)",
     .traits = NotStock,
     .decompose = qr},
    {.schema = "aten::linalg_householder_product(Tensor input, Tensor tau) -> Tensor",
     .traits = NotStock,
     .decompose = householderProduct},
    {.schema = "aten::orgqr(Tensor self, Tensor input2) -> Tensor",
     .traits = NotStock,
     .decompose = householderProduct},
    {.schema = "aten::ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor",
     .traits = NotStock,
     .decompose = multiplyByQ},
};

}  // namespace

std::span<const OpDef> solveOps() { return kSolvers; }

}  // namespace ptec
