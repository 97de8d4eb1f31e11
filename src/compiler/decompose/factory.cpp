// Operators that make a tensor from numbers. Memory that PyTorch leaves uninitialised is zero here.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// Takes the size and the dtype from `self` where the call gives none.
Val filled(const Call& c, const Arg& value, DType otherwise = DType::F32) {
  const Shape& shape = c.has("size") ? c.syms("size") : c.self().shape;
  DType dtype = c.dtypeOr(c.has("self") ? c.self().dtype : otherwise);
  return c.b.full(shape, value, dtype);
}

Vals zeros(Call& c) { return filled(c, 0); }
Vals ones(Call& c) { return filled(c, 1); }
Vals full(Call& c) { return filled(c, c.arg("fill_value"), resultType(std::array{c.arg("fill_value").type()})); }

/// The stock kernel counts in float64, so it is given only whole numbers from zero, and the rest is arithmetic.
Vals arange(Call& c) {
  Type type = c.op().infer(c)[0];
  Val steps = keepWith(c, {0, type.shape[0], 1, DType::I64})[0];
  if (isFloat(type.dtype) && (c.arg("start").is<double>() || c.arg("step").is<double>())) steps = steps.to(DType::F64);
  steps = scaledBy(c, steps, "step");
  if (knownNumber(c, "start") != 0.0) steps = steps + c["start"].to(steps.dtype());
  return steps.to(type.dtype);
}

/// In float64. The second half counts back from the end, which is thus exact.
Val evenlySpaced(const Call& c, DType ends) {
  Sym count = c.sym("steps");
  Val start = c["start"].to(ends).to(DType::F64);
  Val end = c["end"].to(ends).to(DType::F64);
  if (count == 1) return start.view({1});
  Val step = (end - start) / max(count - 1, 1);
  Val i = c.b.arange(count, DType::F64);
  return where(i < max(count / 2, 1), start + step * i, end - step * ((count - 1) - i));
}

Vals linspace(Call& c) {
  DType dtype = c.dtypeOr(DType::F32);
  return evenlySpaced(c, dtype).to(dtype);
}

Vals logspace(Call& c) {
  DType dtype = c.dtypeOr(DType::F32);
  return c.b.op("pow.Tensor_Tensor", c["base"], evenlySpaced(c, dtype)).to(dtype);
}

/// Each element's column minus its row.
Val diagonalNumbers(Builder& b, const Sym& rows, const Sym& columns) {
  return b.arange(columns) - b.arange(rows).unsqueeze(1);
}

Vals eye(Call& c) {
  return diagonalNumbers(c.b, c.sym("n"), c.sym(c.has("m") ? "m" : "n")).eq(0).to(c.dtypeOr(DType::F32));
}

template <OpName keeps>
Vals triangle(Call& c) {
  Val x = c.input();
  check(x.rank() >= 2, "a triangle needs a matrix, not {}", x.type());
  Val kept = diagonalNumbers(c.b, x.size(-2), x.size(-1)).op(keeps.text, c.arg("diagonal"));
  return where(kept, x, c.b.full({}, 0, x.dtype()));
}

template <OpName keeps>
Vals triangleIndices(Call& c) {
  Val kept = diagonalNumbers(c.b, c.sym("row"), c.sym("col")).op(keeps.text, c.arg("offset"));
  return kept.op("nonzero").transpose(0, 1).to(c.dtypeOr(DType::I64));
}

Vals oneHot(Call& c) {
  Sym classes = c.sym("num_classes");
  supportOnly(classes != -1, "one_hot cannot take its size from the data; pass num_classes");
  c.b.assertTrue((c.input() >= 0) & (c.input() < classes), "one_hot's classes lie below num_classes");
  // Narrower numbers are compared faster.
  DType dtype = classes.upperBound() <= INT32_MAX ? DType::I32 : DType::I64;
  return c.input().to(dtype).unsqueeze(-1).eq(c.b.arange(classes, dtype)).to(DType::I64);
}

constexpr OpDef kFactories[] = {
    {.schema = "aten::zeros", .decompose = zeros},
    {.schema = "aten::zeros_like(Tensor self, *, ScalarType? dtype=None) -> Tensor", .decompose = zeros},
    {.schema = "aten::new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None) -> Tensor", .decompose = zeros},
    {.schema = "aten::empty.memory_format", .decompose = zeros},
    {.schema = "aten::empty_like(Tensor self, *, ScalarType? dtype=None) -> Tensor", .decompose = zeros},
    {.schema = "aten::empty_strided(SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None) -> Tensor",
     .decompose = zeros},
    {.schema = "aten::empty_permuted(SymInt[] size, int[] physical_layout, *, ScalarType? dtype=None) -> Tensor",
     .decompose = zeros},
    {.schema = "aten::new_empty(Tensor self, SymInt[] size, *, ScalarType? dtype=None) -> Tensor", .decompose = zeros},
    {.schema =
         "aten::new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None) -> Tensor",
     .decompose = zeros},
    {.schema = "aten::ones", .decompose = ones},
    {.schema = "aten::ones_like(Tensor self, *, ScalarType? dtype=None) -> Tensor", .decompose = ones},
    {.schema = "aten::new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None) -> Tensor", .decompose = ones},
    {.schema = "aten::full", .decompose = full},
    {.schema = "aten::full_like", .decompose = full},
    {.schema = "aten::new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None) -> Tensor",
     .decompose = full},
    {.schema = "aten::scalar_tensor",
     .decompose = [](Call& c) -> Vals { return c.b.full({}, c.arg("s"), c.dtypeOr(DType::F32)); }},

    {.schema = "aten::arange.start_step", .decompose = arange},
    {.schema = "aten::arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.forward("arange.start_step"); }},
    {.schema = "aten::arange",
     .decompose = [](Call& c) -> Vals { return c.b.op("arange.start_step", 0, c.arg("end"), 1, c.arg("dtype")); }},
    {.schema = "aten::linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None) -> Tensor",
     .decompose = linspace},
    {.schema = "aten::linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, ScalarType? dtype=None) -> Tensor",
     .decompose = linspace},
    {.schema = "aten::linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *, ScalarType? dtype=None) -> Tensor",
     .decompose = linspace},
    {.schema = "aten::linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *, ScalarType? dtype=None) -> Tensor",
     .decompose = linspace},
    {.schema =
         "aten::logspace(Scalar start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None) -> Tensor",
     .decompose = logspace},
    {.schema = "aten::logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, ScalarType? "
               "dtype=None) -> Tensor",
     .decompose = logspace},
    {.schema = "aten::logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *, ScalarType? "
               "dtype=None) -> Tensor",
     .decompose = logspace},
    {.schema = "aten::logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *, ScalarType? "
               "dtype=None) -> Tensor",
     .decompose = logspace},

    {.schema = "aten::eye(SymInt n, *, ScalarType? dtype=None) -> Tensor", .decompose = eye},
    {.schema = "aten::eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None) -> Tensor", .decompose = eye},
    {.schema = "aten::tril", .decompose = triangle<"le.Tensor">},
    {.schema = "aten::triu", .decompose = triangle<"ge.Tensor">},
    {.schema = "aten::tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=i64) -> Tensor",
     .decompose = triangleIndices<"le.Tensor">},
    {.schema = "aten::triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=i64) -> Tensor",
     .decompose = triangleIndices<"ge.Tensor">},
    {.schema = "aten::one_hot(Tensor self, int num_classes=-1) -> Tensor", .decompose = oneHot},
};

}  // namespace

std::span<const OpDef> factoryOps() { return kFactories; }

}  // namespace ptec
