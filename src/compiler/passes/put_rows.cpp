// A loop such as `y[i] = f(x[i])` becomes a chain of scatters, each of which copies all of `y`. As calls of
// `index_put` they can be made in place.
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/rewrite.h"
#include "ptec/ops/infer.h"

namespace ptec {
namespace {

bool continuesChain(const Node& scatter) {
  const Value* whole = scatter.input();
  if (!whole->from("aten::index_put") && !whole->from("aten::slice_scatter") && !whole->from("aten::select_scatter"))
    return false;
  bool isFixed = whole->type.size(scatter.args().dim()).isConstant();
  // The arguments after the two tensors say where to write.
  for (const Arg& arg : std::span(scatter.arguments).subspan(2))
    isFixed &= arg.isNone() || (arg.is<Sym>() && arg.as<Sym>().isConstant());
  return isFixed && scatter.input("src")->type.dtype == whole->type.dtype;
}

Val putAlong(Val whole, int dim, Val positions, Val rows) {
  Vals indices(dim + 1);
  indices.back() = positions;
  return whole.op("index_put", indices, rows);
}

Vals putSlice(const Node& node, Builder& b) {
  if (!continuesChain(node)) return {};
  Args call = node.args();
  Sym size = call.self().size(call.dim());
  SliceBounds bounds = sliceBounds(size, call.arg("start"), call.arg("end"), call.sym("step"));
  if (2 * bounds.length.fixed() > size.fixed()) return {};
  Val positions = b.arange(bounds.length) * bounds.step + bounds.start;
  return putAlong(b[node.input()], call.dim(), positions, b[node.input("src")]);
}

Vals putSelection(const Node& node, Builder& b) {
  if (!continuesChain(node)) return {};
  Args call = node.args();
  Val position = b.full({1}, wrapIndex(call.sym("index"), call.self().size(call.dim())), DType::I64);
  return putAlong(b[node.input()], call.dim(), position, b[node.input("src")].unsqueeze(call.dim()));
}

constexpr Rule kPutRows[] = {
    {"put-slice", "aten::slice_scatter", putSlice},
    {"put-selection", "aten::select_scatter", putSelection},
};

}  // namespace

void putRows(Method& method) { rewrite(*method.graph, kPutRows); }

}  // namespace ptec
