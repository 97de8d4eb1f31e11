// Operators that keep the order of the elements: copies, casts and reshapes.
#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

void copyElements(Kernel& k) {
  const Tensor &in = k.input(), &out = k.out();
  copyInto(k, {in.dtype, out.sizes, in.data}, out);
}

Types inferCast(const Args& a) { return {a.self().with(a.dtypeOr(a.self().dtype))}; }

Types inferCopy(const Args& a) {
  checkBroadcastsTo(a.type("src").shape, a.self().shape);
  return likeSelf(a);
}

Types inferView(const Args& a) { return {a.self().with(resolveView(a.self().shape, a.syms("size")))}; }

Types inferUnsqueeze(const Args& a) {
  Shape shape = a.self().shape;
  shape.insert(shape.begin() + wrapDim(a.integer("dim"), a.self().rank() + 1), 1);
  return {a.self().with(shape)};
}

Types inferSqueeze(const Args& a) {
  DimSet named = a.arg("dim").is<Shape>() && a.syms("dim").empty() ? DimSet() : reducedDims(a);
  Shape shape;
  for (int d = 0; d < a.self().rank(); ++d) {
    if (!named[d] || a.self().shape[d] != 1) shape.push_back(a.self().shape[d]);
  }
  return {a.self().with(shape)};
}

constexpr OpDef kCopies[] = {
    {.schema = "aten::alias_copy(Tensor self) -> Tensor",
     .out = "alias_copy.out",
     .traits = Moves | Reshapes,
     .infer = likeSelf,
     .kernel = copyElements},
    {.schema = "aten::detach_copy(Tensor self) -> Tensor",
     .out = "detach_copy.out",
     .traits = Moves | Reshapes,
     .infer = likeSelf,
     .kernel = copyElements},
    {.schema = "aten::lift_fresh_copy(Tensor self) -> Tensor",
     .out = "lift_fresh_copy.out",
     .traits = Moves | Reshapes,
     .infer = likeSelf,
     .kernel = copyElements},
    {.schema = "aten::clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
     .out = "clone.out",
     .traits = Moves | Reshapes,
     .infer = likeSelf,
     .kernel = copyElements},
    {.schema = "aten::view_copy(Tensor self, SymInt[] size) -> Tensor",
     .out = "view_copy.out",
     .traits = Moves | Reshapes,
     .infer = inferView,
     .kernel = copyElements},
    {.schema = "aten::unsqueeze_copy(Tensor self, int dim) -> Tensor",
     .out = "unsqueeze_copy.out",
     .traits = Moves | Reshapes,
     .infer = inferUnsqueeze,
     .kernel = copyElements},
    {.schema = "aten::squeeze_copy.dim(Tensor self, int dim) -> Tensor",
     .out = "squeeze_copy.dim_out",
     .traits = Moves | Reshapes,
     .infer = inferSqueeze,
     .kernel = copyElements},
    {.schema = "aten::squeeze_copy.dims(Tensor self, int[] dim) -> Tensor",
     .out = "squeeze_copy.dims_out",
     .traits = Moves | Reshapes,
     .infer = inferSqueeze,
     .kernel = copyElements},
    {.schema = "aten::_to_copy(Tensor self, *, ScalarType? dtype=None, bool non_blocking=False, MemoryFormat? "
               "memory_format=None) -> Tensor",
     .out = "_to_copy.out",
     .traits = Moves | DtypeFromOut,
     .infer = inferCast,
     .kernel = copyElements},
    {.schema = "aten::copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor",
     .out = "copy.out",
     .traits = Moves,
     .infer = inferCopy,
     .kernel = [](Kernel& k) { copyInto(k, k["src"], k.out()); }},
    {.schema = "dim_order_ops::_to_dim_order_copy(Tensor self, *, ScalarType? dtype=None, bool non_blocking=False, "
               "int[]? dim_order=None) -> Tensor",
     .out = "dim_order_ops::_to_dim_order_copy.out",
     .traits = Moves | DtypeFromOut,
     .infer = inferCast,
     .kernel = copyElements},
    {.schema =
         "dim_order_ops::_clone_dim_order(Tensor self, *, bool non_blocking=False, int[]? dim_order=None) -> Tensor",
     .out = "dim_order_ops::_clone_dim_order.out",
     .traits = Moves,
     .infer = inferCast,
     .kernel = copyElements},
    {.schema = "aten::_conj_physical(Tensor self) -> Tensor",
     .out = "_conj_physical.out",
     .traits = Moves | Reshapes,
     .infer = likeSelf,
     .kernel = copyElements},
};

}  // namespace

std::span<const OpDef> copyKernels() { return kCopies; }

}  // namespace ptec
