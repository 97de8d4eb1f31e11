// Sums, extremes, statistics and norms.
#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

bool keepsDims(const Call& c) { return c.has("keepdim") && c.flag("keepdim"); }
Val sumOf(const Call& c, Val x) { return x.sum(reducedList(c), keepsDims(c)); }

/// Leaves a kernel the plain case: dims that are listed, that exist and that have elements.
Vals reducePlainly(const Call& c, Val x, const Arg& ifEmpty) {
  if (x.rank() == 0) return x;
  if (x.numel() == 0) return c.b.full(c.op().infer(c)[0].shape, ifEmpty, x.dtype());
  return keepWith(c, {x, reducedList(c), keepsDims(c)});
}

Val accumulated(const Call& c) { return c.input().to(c.dtypeOr(accumulatorType(c.self().dtype))); }

Vals sum(Call& c) {
  Val x = accumulated(c);
  Val wide = x.to(accumulatorType(x.dtype()));
  Dims dims = reducedList(c);
  if (wide.dtype() == DType::F32 || dims.size() != 1 || x.numel() == 0)
    return reducePlainly(c, wide, 0)[0].to(x.dtype());
  // Along a single dim the stock runtime adds in float32, whatever the dtype.
  dims.push_back(x.rank());
  return keepWith(c, {wide.unsqueeze(-1), dims})[0].view(reducedShape(c)).to(x.dtype());
}

Vals productOfElements(Call& c) {
  Val x = accumulated(c);
  if (x.rank() == 0) return x;
  if (x.numel() == 0) return c.b.full(reducedShape(c), 1, x.dtype());
  return keepWith(c, {x.to(accumulatorType(x.dtype())), c.dim(), keepsDims(c)})[0].to(x.dtype());
}

Vals sumToSize(Call& c) {
  const Shape& size = c.syms("size");
  checkBroadcastsTo(size, c.self().shape);
  Dims dims;
  int added = c.self().rank() - static_cast<int>(size.size());
  for (int d = 0; d < c.self().rank(); ++d) {
    if (d < added || (size[d - added] == 1 && c.self().size(d) != 1)) dims.push_back(d);
  }
  return dims.empty() ? c.input() : c.input().sum(dims).view(size);
}

Val withoutNaN(Val x) { return isFloat(x.dtype()) ? where(x.op("isnan"), 0, x) : x; }

Vals nanSum(Call& c) {
  if (isFloat(c.self().dtype) && !c.has("dtype"))
    return c.input().op("ptec::sum_of_numbers", reducedList(c), keepsDims(c));
  return withoutNaN(c.input()).op("sum.dim_IntList", reducedList(c), keepsDims(c), c.arg("dtype"));
}
Vals nanMean(Call& c) { return nanSum(c)[0] / sumOf(c, ~c.input().op("isnan")); }

/// `dim` may be absent, None, one dim or a list. Unlike in other reductions, an empty list means none.
Val anyOf(const Call& c, Val flags) {
  if (c.has("dim") && c.arg("dim").is<Shape>() && c.syms("dim").empty()) return flags;
  if (flags.numel() == 0) return c.b.full(reducedShape(c), false, DType::Bool);
  if (flags.rank() == 0) return flags;
  return c.b.append(c.b.graph.ops()["aten::any.dims"], {flags, reducedList(c), keepsDims(c)})[0];
}

DType flagType(const Call& c) { return c.self().dtype == DType::U8 ? DType::U8 : DType::Bool; }
Vals any(Call& c) { return anyOf(c, c.input().to(DType::Bool)).to(flagType(c)); }
Vals all(Call& c) { return (~anyOf(c, ~c.input())).to(flagType(c)); }

Vals extreme(Call& c) { return reducePlainly(c, c.input(), 0); }

Vals bothExtremes(Call& c) {
  return {c.input().op("amin", reducedList(c), keepsDims(c)), c.input().op("amax", reducedList(c), keepsDims(c))};
}

Vals positionOfExtreme(Call& c) {
  Val x = c.has("dim") ? atLeastVector(c.input()) : c.input().flatten();
  return keepWith(c, {x, c.has("dim") ? c.dim() : 0})[0].view(reducedShape(c));
}

/// The variance and the mean.
Vals moments(Call& c) {
  Val x = c.input();
  Val mean = x.mean(reducedList(c), /*keepdim=*/true);
  Val centred = x - mean;
  bool isBiased = c.has("unbiased") && !c.flag("unbiased");
  Arg correction = isBiased ? 0 : 1;
  if (c.has("correction")) correction = c.arg("correction");
  Val freedom = maximum(c.b.full({}, reducedCount(c), DType::F64) - correction, 0).to(x.dtype());
  return {sumOf(c, centred * centred) / freedom, mean.view(reducedShape(c))};
}

Vals variance(Call& c) { return moments(c)[0]; }
Vals deviation(Call& c) { return moments(c)[0].op("sqrt"); }

Vals deviationAndMean(Call& c) {
  Vals both = moments(c);
  return {both[0].op("sqrt"), both[1]};
}

Vals logSumExp(Call& c) {
  Val x = c.input().to(floatOrDefault(c.self().dtype));
  if (x.numel() == 0) return c.b.full(reducedShape(c), -math::kInfinity, x.dtype());
  Val top = x.amax(reducedList(c), /*keepdim=*/true);
  Val shift = where(top.op("isinf"), 0, top);
  return sumOf(c, (x - shift).op("exp")).op("log") + shift.view(reducedShape(c));
}

Val vectorNorm(Val x, double order, const Dims& dims, bool keepdim) {
  if (order == 2 && isFloat(x.dtype()) && !dims.empty()) return x.op("ptec::sum_of_squares", dims, keepdim).op("sqrt");
  if (order == 2) return (x * x).sum(dims, keepdim).op("sqrt");
  if (order == 0) return x.ne(0).to(x.dtype()).sum(dims, keepdim);
  Val magnitude = x.op("abs");
  if (std::isinf(order) && x.numel() != 0) return magnitude.op(order > 0 ? "amax" : "amin", dims, keepdim);
  if (std::isinf(order)) return magnitude.sum(dims, keepdim);
  return magnitude.op("pow.Tensor_Scalar", order).sum(dims, keepdim).op("pow.Tensor_Scalar", 1 / order);
}

Vals norm(Call& c) {
  std::string_view orderName = c.has("ord") ? "ord" : "p";
  double order = c.has(orderName) ? c.number(orderName) : 2;
  return vectorNorm(c.input().to(c.dtypeOr(c.self().dtype)), order, reducedList(c), keepsDims(c));
}

Vals renormalize(Call& c) {
  Dims others;
  for (int d = 0; d < c.self().rank(); ++d) {
    if (d != c.dim()) others.push_back(d);
  }
  Val length = vectorNorm(c.input(), c.number("p"), others, /*keepdim=*/true);
  return c.input() * where(length > c["maxnorm"], c["maxnorm"] / (length + 1e-7), 1);
}

constexpr OpDef kReductions[] = {
    {.schema = "aten::sum.dim_IntList", .decompose = sum},
    {.schema = "aten::sum(Tensor self, *, ScalarType? dtype=None) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.forward("sum.dim_IntList"); }},
    {.schema = "aten::sum_to_size(Tensor(a) self, SymInt[] size) -> Tensor(a)", .decompose = sumToSize},
    {.schema = "aten::mean.dim",
     .decompose = [](Call& c) -> Vals { return reducePlainly(c, accumulated(c), math::kNaN); }},
    {.schema = "aten::mean", .decompose = [](Call& c) -> Vals { return c.forward("mean.dim"); }},
    {.schema = "ptec::sum_of_numbers", .decompose = [](Call& c) -> Vals { return sumOf(c, withoutNaN(c.input())); }},
    {.schema = "aten::nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     .decompose = nanSum},
    {.schema = "aten::nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = nanMean},
    {.schema = "aten::prod.dim_int", .decompose = productOfElements},
    {.schema = "aten::prod",
     .decompose = [](Call& c) -> Vals {
       return c.input().flatten().op("prod.dim_int", 0, /*keepdim=*/false, c.arg("dtype"));
     }},
    {.schema = "aten::count_nonzero(Tensor self, int? dim=None) -> Tensor",
     .decompose = [](Call& c) -> Vals { return sumOf(c, c.input().to(DType::Bool)); }},
    {.schema = "aten::count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor",
     .decompose = [](Call& c) -> Vals { return sumOf(c, c.input().to(DType::Bool)); }},
    {.schema = "aten::trace(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("diagonal").sum({0}); }},
    {.schema = "aten::any", .decompose = any},
    {.schema = "aten::any.dim", .decompose = any},
    {.schema = "aten::any.dims", .decompose = any},
    {.schema = "aten::all(Tensor self) -> Tensor", .decompose = all},
    {.schema = "aten::all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor", .decompose = all},
    {.schema = "aten::all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor", .decompose = all},

    {.schema = "aten::amin", .decompose = extreme},
    {.schema = "aten::amax", .decompose = extreme},
    {.schema = "aten::min", .decompose = sameAs<"amin">},
    {.schema = "aten::max", .decompose = sameAs<"amax">},
    {.schema = "aten::aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor, Tensor)",
     .decompose = bothExtremes},
    {.schema = "aten::argmin", .decompose = positionOfExtreme},
    {.schema = "aten::argmax", .decompose = positionOfExtreme},

    {.schema = "aten::var(Tensor self, bool unbiased=True) -> Tensor", .traits = RoundsOnce, .decompose = variance},
    {.schema = "aten::var.dim", .traits = RoundsOnce, .decompose = variance},
    {.schema = "aten::var.correction", .traits = RoundsOnce, .decompose = variance},
    {.schema = "aten::var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = moments},
    {.schema =
         "aten::var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = moments},
    {.schema = "aten::var_mean.correction", .traits = RoundsOnce, .decompose = moments},
    {.schema = "aten::std(Tensor self, bool unbiased=True) -> Tensor", .traits = RoundsOnce, .decompose = deviation},
    {.schema = "aten::std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = deviation},
    {.schema = "aten::std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> "
               "Tensor",
     .traits = RoundsOnce,
     .decompose = deviation},
    {.schema = "aten::std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = deviationAndMean},
    {.schema =
         "aten::std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = deviationAndMean},
    {.schema = "aten::std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
               "keepdim=False) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = deviationAndMean},
    {.schema = "aten::logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = logSumExp},
    {.schema = "aten::special_logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = logSumExp},

    {.schema = "ptec::sum_of_squares", .decompose = [](Call& c) -> Vals { return sumOf(c, c.input() * c.input()); }},
    {.schema = "aten::linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
               "ScalarType? dtype=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = norm},
    {.schema = "aten::norm.Scalar(Tensor self, Scalar p=2) -> Tensor", .traits = RoundsOnce, .decompose = norm},
    {.schema = "aten::norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = norm},
    {.schema = "aten::norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor",
     .traits = RoundsOnce,
     .decompose = norm},
    {.schema = "aten::norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype) "
               "-> Tensor",
     .traits = RoundsOnce,
     .decompose = norm},
    {.schema = "aten::frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
     .traits = RoundsOnce,
     .decompose = norm},
    {.schema = "aten::renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor",
     .traits = RoundsOnce,
     .decompose = renormalize},
};

}  // namespace

std::span<const OpDef> reductionOps() { return kReductions; }

}  // namespace ptec
