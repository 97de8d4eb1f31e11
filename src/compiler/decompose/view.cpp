// Views. `Tensor(a)` tells functionalization that writes go through; the values are those of the copying kernels.
#include "compiler/decompose/families.h"
#include "support/checks.h"

namespace ptec {
namespace {

Vals reshape(Call& c) { return c.input().view(c.all()[1].as<Shape>()); }
Vals reshapeAs(Call& c) { return c.input().view(c.type("other").shape); }
Vals expand(Call& c) { return c.input().op("expand_copy", c.arg("size")); }
Vals transpose(Call& c) { return c.input().transpose(c.all()[1].as<Sym>().fixed(), c.all()[2].as<Sym>().fixed()); }
Vals transposeMatrices(Call& c) { return c.self().rank() == 0 ? c.input() : c.input().transpose(-2, -1); }

Vals reverseDims(Call& c) {
  Dims order;
  for (int d = c.self().rank(); d-- > 0;) order.push_back(d);
  return c.input().permute(order);
}

Vals squeeze(Call& c) {
  DimSet named = c.has("dim") && c.arg("dim").is<Shape>() && c.syms("dim").empty() ? DimSet() : reducedDims(c);
  Shape shape;
  for (int d = 0; d < c.self().rank(); ++d) {
    const Sym& size = c.self().shape[d];
    if (named[d] && size == 1) continue;
    shape.push_back(size);
    // A program's ranks are fixed, so it cannot drop the dim only in some calls.
    if (named[d] && mayEqual(size, 1)) {
      c.b.assertTrue(c.b.number(size).ne(1),
                     format("{}{} != 1, so that squeeze keeps the dim", kAssumptionPrefix, size));
    }
  }
  return c.input().view(shape);
}

Vals unflatten(Call& c) {
  check(c.self().rank() > 0, "a rank-0 tensor cannot be unflattened");
  Shape shape = c.self().shape;
  Shape parts = resolveView({shape[c.dim()]}, c.syms("sizes"));
  shape.insert(shape.erase(shape.begin() + c.dim()), parts.begin(), parts.end());
  return c.input().view(shape);
}

Vals movedim(Call& c) {
  int rank = c.self().rank();
  Dims from = c.integers("source");
  Dims to = c.integers("destination");
  Dims order = Dims::filled(rank, -1);
  check(from.size() == to.size(), "movedim needs as many destinations as sources");
  if (rank == 0) return c.input();
  for (int i = 0; i < from.size(); ++i) order[wrapDim(to[i], rank)] = wrapDim(from[i], rank);
  for (int d = 0; d < rank; ++d) {
    auto* free = std::ranges::find(order, -1);
    if (free != order.end() && std::ranges::count(order, d) == 0) *free = d;
  }
  return c.input().permute(order);
}

/// With bounds that need no wrapping or cutting, which later rules and the backends rely on.
Vals slice(Call& c) {
  Sym size = c.self().size(c.dim());
  auto [start, length, step] = sliceBounds(size, c.arg("start"), c.arg("end"), c.sym("step"));
  if (length == size && c.self().rank() > 0) return c.input();
  Sym end = step == 1 ? start + length : min(start + length * step, size);
  return c.b.append(c.op(), {c.input(), c.dim(), start, end, step});
}

Vals narrow(Call& c) {
  Sym size = c.self().size(c.dim());
  Sym start = c.sym("start");
  if (start != size) start = wrapIndex(start, size + 1) - (start.upperBound() < 0 ? 1 : 0);
  check(mayBeAtMost(start + c.sym("length"), size), "{} elements from {} exceed the size {}", c.sym("length"), start,
        size);
  return c.input().slice(c.dim(), start, start + c.sym("length"));
}

/// The parts between neighbouring `cuts`.
Vals cut(Val x, int dim, const Shape& cuts) {
  Vals parts;
  for (size_t i = 0; i + 1 < cuts.size(); ++i) parts.push_back(x.slice(dim, cuts[i], cuts[i + 1]));
  return parts;
}

/// A count that shapes the graph, so that a damaged file must not be able to make it huge.
int64_t partCount(const Sym& count) {
  constexpr int64_t kMaxParts = 1 << 20;
  supportOnly(count.fixed() >= 1 && count.fixed() <= kMaxParts, "a tensor cannot be split into {} parts", count);
  return count.fixed();
}

Vals splitEvery(Val x, int dim, const Sym& length, const Sym& count) {
  Shape cuts;
  int64_t parts = partCount(count);
  for (int64_t i = 0; i < parts; ++i) cuts.push_back(length * i);
  cuts.push_back(x.size(dim));
  return cut(x, dim, cuts);
}

Vals splitBySize(Call& c) {
  Sym size = c.self().size(c.dim());
  Sym length = c.sym("split_size");
  return splitEvery(c.input(), c.dim(), length, size == 0 ? 1 : ceilDiv(size, length));
}

Vals splitBySizes(Call& c) {
  Shape cuts{0};
  for (const Sym& length : c.all()[1].as<Shape>()) cuts.push_back(cuts.back() + length);
  sameSize(cuts.back(), c.self().size(c.dim()), "the sum of the parts and the size");
  return cut(c.input(), c.dim(), cuts);
}

Vals chunk(Call& c) {
  Sym size = c.self().size(c.dim());
  Sym count = c.sym("chunks");
  Sym length = ceilDiv(size, count);
  if (size.isConstant()) return splitEvery(c.input(), c.dim(), length, size == 0 ? count : ceilDiv(size, length));
  // PyTorch gives fewer chunks when the last would be empty, which only a size below count * (count - 1) + 1 allows.
  Sym last = size - length * (count - 1);
  if (count != 1 && mayBeAtMost(size, count * (count - 1))) {
    c.b.assertTrue((c.b.number(last) > 0) | c.b.number(size).eq(0),
                   format("{}{} elements make {} chunks", kAssumptionPrefix, size, count));
  }
  return splitEvery(c.input(), c.dim(), length, count);
}

Vals splitAlong(const Call& c, int64_t along) {
  int dim = wrapDim(along, c.self().rank());
  Sym size = c.self().size(dim);
  Shape cuts{0};
  if (c.has("indices")) {
    cuts.insert(cuts.end(), c.syms("indices").begin(), c.syms("indices").end());
  } else {
    int64_t count = partCount(c.sym("sections"));
    for (int64_t i = 1; i < count; ++i) cuts.push_back(size / count * i + min(size % count, i));
  }
  cuts.push_back(size);
  return cut(c.input(), dim, cuts);
}

Vals tensorSplit(Call& c) { return splitAlong(c, c.dim()); }
Vals hsplit(Call& c) { return splitAlong(c, c.self().rank() == 1 ? 0 : 1); }
Vals vsplit(Call& c) { return splitAlong(c, 0); }
Vals dsplit(Call& c) { return splitAlong(c, 2); }

Vals unbind(Call& c) {
  Vals rows;
  if (c.self().size(c.dim()) == 0) return rows;
  int64_t count = partCount(c.self().size(c.dim()));
  for (int64_t i = 0; i < count; ++i) rows.push_back(c.input().select(c.dim(), i));
  return rows;
}

Vals diagonal(Call& c) {
  int rows = c.dim("dim1");
  int columns = c.dim("dim2");
  check(rows != columns, "a diagonal needs two different dims");
  Val x = c.input().movedim(rows, -1).movedim(columns - (columns > rows ? 1 : 0), -1);
  Sym offset = c.sym("offset");
  Sym width = x.size(-1);
  Sym step = width + 1;
  Sym top = max(-offset, 0);
  Sym left = max(offset, 0);
  Sym length = max(min(x.size(-2) - top, width - left), 0);
  Sym start = top * width + left;
  return x.flatten(-2).slice(-1, start, start + length * step, step);
}

Vals unfold(Call& c) {
  int dim = c.dim("dimension");
  Sym length = c.sym("size");
  Sym step = c.sym("step");
  if (c.self().rank() == 0) return c.input().expand({length});
  check(mayBeAtMost(length, c.self().size(dim)), "windows of {} do not fit in {}", length, c.self());
  Sym count = (c.self().size(dim) - length) / step + 1;
  Val positions = c.b.arange(count).unsqueeze(1) * step + c.b.arange(length);
  Shape shape = c.self().shape;
  shape[dim] = count;
  shape.insert(shape.begin() + dim + 1, length);
  return c.input().op("index_select", dim, positions.flatten()).view(shape).movedim(dim + 1, -1);
}

Vals asStrided(Call& c) {
  const Shape& sizes = c.syms("size");
  const Shape& strides = c.syms("stride");
  check(sizes.size() == strides.size(), "as_strided needs one stride for each size");
  Sym last = c.has("storage_offset") ? c.sym("storage_offset") : 0;
  Val positions = c.b.full({}, last, DType::I64);
  for (size_t d = 0; d < sizes.size(); ++d) {
    positions = positions.unsqueeze(-1) + c.b.arange(sizes[d]) * strides[d];
    last += (sizes[d] - 1) * strides[d];
  }
  supportOnly(product(sizes) == 0 || mayBeAtMost(last + 1, c.self().numel()),
              "as_strided reads memory outside its tensor");
  return c.input().flatten().op("index_select", 0, positions.flatten()).view(sizes);
}

template <int rank>
Val withRank(Val x) {
  while (x.rank() < rank) x = x.unsqueeze(x.rank() == 2 ? -1 : 0);
  return x;
}

template <int rank>
Vals atLeast(Call& c) {
  Vals results = c.has("tensors") ? c.tensors("tensors") : Vals(c.input());
  for (Val& x : results) x = withRank<rank>(x);
  return results;
}

constexpr OpDef kViews[] = {
    {.schema = "aten::alias(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::detach(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::lift_fresh(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::positive(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::real(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::conj(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::conj_physical(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::resolve_conj(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::resolve_neg(Tensor(a) self) -> Tensor(a)", .decompose = identity},
    {.schema = "aten::contiguous(Tensor(a) self) -> Tensor(a)", .traits = MayCopy, .decompose = identity},
    {.schema = "aten::alias_copy", .decompose = identity},
    {.schema = "aten::detach_copy", .decompose = identity},
    {.schema = "aten::lift_fresh_copy", .decompose = identity},
    {.schema = "aten::clone", .decompose = identity},

    {.schema = "aten::view(Tensor(a) self, SymInt[] size) -> Tensor(a)", .decompose = reshape},
    {.schema = "aten::_unsafe_view(Tensor(a) self, SymInt[] size) -> Tensor(a)", .decompose = reshape},
    {.schema = "aten::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", .traits = MayCopy, .decompose = reshape},
    {.schema = "aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)", .decompose = reshapeAs},
    {.schema = "aten::reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = reshapeAs},
    {.schema = "aten::ravel(Tensor(a) self) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = [](Call& c) -> Vals { return c.input().flatten(); }},
    {.schema = "aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)",
     .traits = MayCopy,
     .decompose = [](Call& c) -> Vals { return c.input().flatten(c.dim("start_dim"), c.dim("end_dim")); }},
    {.schema = "aten::unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)", .decompose = unflatten},
    {.schema = "aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)",
     .decompose = [](Call& c) { return c.forward("unsqueeze_copy"); }},
    {.schema = "aten::unsqueeze_copy",
     .decompose = [](Call& c) -> Vals { return c.input().unsqueeze(c.integer("dim")); }},
    {.schema = "aten::squeeze(Tensor(a) self) -> Tensor(a)", .decompose = squeeze},
    {.schema = "aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)", .decompose = squeeze},
    {.schema = "aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)", .decompose = squeeze},
    {.schema = "aten::squeeze_copy(Tensor self) -> Tensor", .decompose = squeeze},
    {.schema = "aten::squeeze_copy.dim", .decompose = squeeze},
    {.schema = "aten::squeeze_copy.dims", .decompose = squeeze},
    {.schema = "aten::atleast_1d(Tensor(a) self) -> Tensor(a)", .decompose = atLeast<1>},
    {.schema = "aten::atleast_2d(Tensor(a) self) -> Tensor(a)", .decompose = atLeast<2>},
    {.schema = "aten::atleast_3d(Tensor(a) self) -> Tensor(a)", .decompose = atLeast<3>},
    {.schema = "aten::atleast_1d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", .decompose = atLeast<1>},
    {.schema = "aten::atleast_2d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", .decompose = atLeast<2>},
    {.schema = "aten::atleast_3d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", .decompose = atLeast<3>},

    {.schema = "aten::expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)", .decompose = expand},
    {.schema = "aten::broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)", .decompose = expand},
    {.schema = "aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)",
     .decompose = [](Call& c) -> Vals { return c.input().expand(c.type("other").shape); }},

    {.schema = "aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)",
     .decompose = [](Call& c) { return c.forward("permute_copy"); }},
    {.schema = "aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", .decompose = transpose},
    {.schema = "aten::transpose_copy.int(Tensor self, int dim0, int dim1) -> Tensor", .decompose = transpose},
    {.schema = "aten::swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", .decompose = transpose},
    {.schema = "aten::swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)", .decompose = transpose},
    {.schema = "aten::t(Tensor(a) self) -> Tensor(a)", .decompose = reverseDims},
    {.schema = "aten::t_copy(Tensor self) -> Tensor", .decompose = reverseDims},
    {.schema = "aten::numpy_T(Tensor(a) self) -> Tensor(a)", .decompose = reverseDims},
    {.schema = "aten::matrix_H(Tensor(a) self) -> Tensor(a)", .decompose = reverseDims},
    {.schema = "aten::mT(Tensor(a) self) -> Tensor(a)", .decompose = transposeMatrices},
    {.schema = "aten::mH(Tensor(a) self) -> Tensor(a)", .decompose = transposeMatrices},
    {.schema = "aten::adjoint(Tensor(a) self) -> Tensor(a)", .decompose = transposeMatrices},
    {.schema = "aten::movedim.int(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)", .decompose = movedim},
    {.schema = "aten::movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
     .decompose = movedim},
    {.schema = "aten::moveaxis.int(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
     .decompose = movedim},
    {.schema = "aten::moveaxis.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
     .decompose = movedim},

    {.schema = "aten::slice_copy.Tensor", .decompose = slice},
    {.schema = "aten::slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> "
               "Tensor(a)",
     .decompose = [](Call& c) { return c.forward("slice_copy.Tensor"); }},
    {.schema = "aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)",
     .decompose = [](Call& c) { return c.forward("select_copy.int"); }},
    {.schema = "aten::narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)", .decompose = narrow},
    {.schema = "aten::narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor", .decompose = narrow},
    {.schema = "aten::split.Tensor(Tensor(a) self, SymInt split_size, int dim=0) -> Tensor(a)[]",
     .decompose = splitBySize},
    {.schema = "aten::split_copy.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]",
     .decompose = splitBySize},
    {.schema = "aten::unsafe_split.Tensor(Tensor(a) self, SymInt split_size, int dim=0) -> Tensor(a)[]",
     .decompose = splitBySize},
    {.schema = "aten::split.sizes(Tensor(a) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]",
     .decompose = splitBySizes},
    {.schema = "aten::split_with_sizes(Tensor(a) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
     .decompose = splitBySizes},
    {.schema = "aten::split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]",
     .decompose = splitBySizes},
    {.schema = "aten::chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", .decompose = chunk},
    {.schema = "aten::unsafe_chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", .decompose = chunk},
    {.schema = "aten::tensor_split.sections(Tensor(a) self, SymInt sections, int dim=0) -> Tensor(a)[]",
     .decompose = tensorSplit},
    {.schema = "aten::tensor_split.indices(Tensor(a) self, SymInt[] indices, int dim=0) -> Tensor(a)[]",
     .decompose = tensorSplit},
    {.schema = "aten::hsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]", .decompose = hsplit},
    {.schema = "aten::hsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]", .decompose = hsplit},
    {.schema = "aten::vsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]", .decompose = vsplit},
    {.schema = "aten::vsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]", .decompose = vsplit},
    {.schema = "aten::dsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]", .decompose = dsplit},
    {.schema = "aten::dsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]", .decompose = dsplit},
    {.schema = "aten::unbind.int(Tensor(a) self, int dim=0) -> Tensor(a)[]", .decompose = unbind},
    {.schema = "aten::unbind_copy.int(Tensor self, int dim=0) -> Tensor[]", .decompose = unbind},

    {.schema = "aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)",
     .decompose = diagonal},
    {.schema = "aten::diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor",
     .decompose = diagonal},
    {.schema = "aten::linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)",
     .decompose = diagonal},
    {.schema = "aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)",
     .decompose = sameAs<"unfold_copy">},
    {.schema = "aten::unfold_copy", .decompose = unfold},
    {.schema =
         "aten::as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)",
     .traits = ReadsStrides,
     .decompose = asStrided},
    {.schema =
         "aten::as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor",
     .traits = ReadsStrides,
     .decompose = asStrided},
};

}  // namespace

std::span<const OpDef> viewOps() { return kViews; }

}  // namespace ptec
