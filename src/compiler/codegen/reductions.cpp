// Reductions, softmax and layer norm, all as reductions of rows.
#include "compiler/codegen/rules.h"
#include "ops/kernel.h"

namespace ptec::codegen {
namespace {

/// `x` with `dims` merged into one, which comes last.
Formula* asRows(Fuser& f, Formula* x, DimSet dims) {
  Dims order;
  Shape shape;
  Sym length = 1;
  for (bool isReduced : {false, true}) {
    for (int d = 0; d < x->type.rank(); ++d) {
      if (dims[d] != isReduced) continue;
      order.push_back(d);
      isReduced ? void(length *= x->type.shape[d]) : shape.push_back(x->type.shape[d]);
    }
  }
  shape.push_back(length);
  return reshaped(f, permuted(f, x, order), shape);
}

Formula* meanOfRows(Fuser& f, Formula* rows) {
  DType dtype = rows->type.dtype;
  return apply(f, "$0 / $1", dtype, {rowReduction(f, Fold::Sum, rows), f.operand(rows->type.size(-1), dtype)});
}

/// The elements take the result's dtype first, as in PyTorch.
Formulas reduce(const Node& node, Fuser& f, FunctionRef<Formula*(Formula*)> ofRows) {
  const Type& type = node.result()->type;
  Formula* x = converted(f, converted(f, f[node.input()], type.dtype), computeType(type.dtype));
  return {reshaped(f, converted(f, ofRows(asRows(f, x, reducedDims(node.args()))), type.dtype), type.shape)};
}

template <Fold kind>
Formulas fold(const Node& node, Fuser& f) {
  return reduce(node, f, [&](Formula* rows) { return rowReduction(f, kind, rows); });
}

Formulas mean(const Node& node, Fuser& f) {
  return reduce(node, f, [&](Formula* rows) { return meanOfRows(f, rows); });
}

/// PyTorch has no maximum of nothing, and a kernel could not say so.
Refusal refusesEmptyRows(const Node& node) {
  DimSet dims = reducedDims(node.args());
  const Shape& shape = node.input()->type.shape;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (dims[d] && !alwaysAtMost(1, shape[d])) return "a dim that it reduces may be empty";
  }
  return "";
}

Refusal refusesAny(const Node& node) {
  return unless(node.result()->type.dtype == DType::Bool, "it is generated only where it gives bool");
}

template <bool logarithmic>
Formulas softmax(const Node& node, Fuser& f) {
  const Type& type = node.result()->type;
  Dims swapped;
  for (int d = 0; d < type.rank(); ++d) swapped.push_back(d);
  std::swap(swapped[node.args().dim()], swapped[type.rank() - 1]);
  Formula* x = permuted(f, converted(f, f[node.input()], type.dtype), swapped);
  Formula* shifted = apply(f, "$0 - $1", type.dtype, {x, rowReduction(f, Fold::Maximum, x)});
  Formula* total = rowReduction(f, Fold::Sum, apply(f, "exp($0)", type.dtype, {shifted}));
  return {permuted(f, apply(f, logarithmic ? "$0 - log($1)" : "exp($0) / $1", type.dtype, {shifted, total}), swapped)};
}

Formulas layerNorm(const Node& node, Fuser& f) {
  Args a = node.args();
  const Type& type = node.result()->type;
  DimSet dims;
  for (size_t i = 1; i <= a.syms("normalized_shape").size(); ++i) dims.set(type.rank() - i);
  Formula* x = asRows(f, f[node.input()], dims);
  Formula* mean = meanOfRows(f, x);
  Formula* centred = apply(f, "$0 - $1", type.dtype, {x, mean});
  Formula* variance = meanOfRows(f, apply(f, "$0 * $0", type.dtype, {centred}));
  Formula* scale = apply(f, "1 / sqrt($0 + $1)", type.dtype, {variance, f.operand(a.arg("eps"), type.dtype)});
  Formula* y = apply(f, "$0 * $1", type.dtype, {centred, scale});
  for (auto [name, pattern] : {std::pair{"weight", "$0 * $1"}, {"bias", "$0 + $1"}}) {
    if (a.has(name)) y = apply(f, pattern, type.dtype, {y, reshaped(f, f[node.input(name)], {x->type.size(-1)})});
  }
  const Shape& perRow = node.result(1)->type.shape;
  return {reshaped(f, y, type.shape), reshaped(f, mean, perRow), reshaped(f, scale, perRow)};
}

constexpr Rule kReductionRules[] = {
    {"aten::sum.dim_IntList", fold<Fold::Sum>},
    {"aten::mean.dim", mean},
    {"aten::mean", mean},
    {"aten::amax", fold<Fold::Maximum>, refusesEmptyRows},
    {"aten::max", fold<Fold::Maximum>, refusesEmptyRows},
    {"aten::amin", fold<Fold::Minimum>, refusesEmptyRows},
    {"aten::min", fold<Fold::Minimum>, refusesEmptyRows},
    {"aten::any", fold<Fold::Sum>, refusesAny},
    {"aten::any.dim", fold<Fold::Sum>, refusesAny},
    {"aten::any.dims", fold<Fold::Sum>, refusesAny},
    {"aten::_softmax", softmax<false>},
    {"aten::_log_softmax", softmax<true>},
    {"aten::native_layer_norm", layerNorm},
};

}  // namespace

std::span<const Rule> reductionRules() { return kReductionRules; }

}  // namespace ptec::codegen
