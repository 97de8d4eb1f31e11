// Reductions, softmax and layer norm. Each is built from reductions of the last dim.
#include "compiler/codegen/rules.h"
#include "ptec/ops/kernel.h"

namespace ptec::codegen {
namespace {

/// `x` with `dims` merged into one, which comes last.
Formula* asRows(Fuser& fuser, Formula* x, DimSet dims) {
  Dims order;
  Shape shape;
  for (int d = 0; d < x->type.rank(); ++d) {
    if (dims[d]) continue;
    order.push_back(d);
    shape.push_back(x->type.shape[d]);
  }
  Sym length = 1;
  for (int d = 0; d < x->type.rank(); ++d) {
    if (!dims[d]) continue;
    order.push_back(d);
    length *= x->type.shape[d];
  }
  shape.push_back(length);
  return reshaped(fuser, permuted(fuser, x, order), shape);
}

Formula* meanOfRows(Fuser& fuser, Formula* rows) {
  DType dtype = rows->type.dtype;
  return apply(fuser, "$0 / $1", dtype,
               {rowReduction(fuser, Fold::Sum, rows), fuser.operand(rows->type.size(-1), dtype)});
}

/// The elements take the result's dtype first, as in PyTorch.
Formulas reduce(const Node& node, Fuser& fuser, FunctionRef<Formula*(Formula*)> ofRows) {
  const Type& type = node.result()->type;
  Formula* x = converted(fuser, converted(fuser, fuser[node.input()], type.dtype), computeType(type.dtype));
  Formula* reduced = ofRows(asRows(fuser, x, reducedDims(node.args())));
  return {reshaped(fuser, converted(fuser, reduced, type.dtype), type.shape)};
}

template <Fold kind>
Formulas fold(const Node& node, Fuser& fuser) {
  return reduce(node, fuser, [&](Formula* rows) { return rowReduction(fuser, kind, rows); });
}

Formulas mean(const Node& node, Fuser& fuser) {
  return reduce(node, fuser, [&](Formula* rows) { return meanOfRows(fuser, rows); });
}

/// PyTorch refuses the maximum of an empty row, and a kernel could not report that.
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

/// `pattern` gives an element from $0, the input less its row's maximum, and $1, the row's sum of exp($0).
Formulas normalizeExponentials(const Node& node, Fuser& fuser, std::string_view pattern) {
  const Type& type = node.result()->type;
  Dims swapped;
  for (int d = 0; d < type.rank(); ++d) swapped.push_back(d);
  std::swap(swapped[node.args().dim()], swapped[type.rank() - 1]);
  Formula* x = permuted(fuser, converted(fuser, fuser[node.input()], type.dtype), swapped);
  Formula* shifted = apply(fuser, "$0 - $1", type.dtype, {x, rowReduction(fuser, Fold::Maximum, x)});
  Formula* total = rowReduction(fuser, Fold::Sum, apply(fuser, "exp($0)", type.dtype, {shifted}));
  return {permuted(fuser, apply(fuser, pattern, type.dtype, {shifted, total}), swapped)};
}

Formulas softmax(const Node& node, Fuser& fuser) { return normalizeExponentials(node, fuser, "exp($0) / $1"); }
Formulas logSoftmax(const Node& node, Fuser& fuser) { return normalizeExponentials(node, fuser, "$0 - log($1)"); }

Formulas layerNorm(const Node& node, Fuser& fuser) {
  Args args = node.args();
  const Type& type = node.result()->type;
  DimSet dims;
  for (size_t i = 1; i <= args.syms("normalized_shape").size(); ++i) dims.set(type.rank() - i);
  Formula* x = asRows(fuser, fuser[node.input()], dims);
  Formula* mean = meanOfRows(fuser, x);
  Formula* centred = apply(fuser, "$0 - $1", type.dtype, {x, mean});
  Formula* variance = meanOfRows(fuser, apply(fuser, "$0 * $0", type.dtype, {centred}));
  Formula* scale =
      apply(fuser, "1 / sqrt($0 + $1)", type.dtype, {variance, fuser.operand(args.arg("eps"), type.dtype)});
  Formula* y = apply(fuser, "$0 * $1", type.dtype, {centred, scale});
  for (auto [name, pattern] : {std::pair{"weight", "$0 * $1"}, {"bias", "$0 + $1"}}) {
    if (args.has(name))
      y = apply(fuser, pattern, type.dtype, {y, reshaped(fuser, fuser[node.input(name)], {x->type.size(-1)})});
  }
  const Shape& perRow = node.result(1)->type.shape;
  return {reshaped(fuser, y, type.shape), reshaped(fuser, mean, perRow), reshaped(fuser, scale, perRow)};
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
    {"aten::_softmax", softmax},
    {"aten::_log_softmax", logSoftmax},
    {"aten::native_layer_norm", layerNorm},
};

}  // namespace

std::span<const Rule> reductionRules() { return kReductionRules; }

}  // namespace ptec::codegen
