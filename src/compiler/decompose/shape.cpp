// Operators that join, repeat and rearrange tensors, and are not views.
#include "compiler/decompose/data_sizes.h"
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// Leaves the kernel only parts that have elements and the result's dtype.
Vals concatenate(Call& c) {
  Type type = c.op().infer(c)[0];
  Vals parts;
  for (Val part : c.tensors("tensors")) {
    if (part.numel() != 0) parts.push_back(part.to(type.dtype));
  }
  if (parts.size() < 2) return parts.empty() ? c.b.full(type.shape, 0, type.dtype) : parts[0];
  return keepWith(c, {parts, wrapDim(c.integer("dim"), type.rank())});
}

Val joinEach(const Call& c, int64_t dim, FunctionRef<Val(Val)> reshaped) {
  Vals parts = c.tensors("tensors");
  for (Val& part : parts) part = reshaped(part);
  return cat(parts, dim);
}

Vals stack(Call& c) {
  return joinEach(c, c.integer("dim"), [&](Val x) { return x.unsqueeze(c.integer("dim")); });
}

Vals hstack(Call& c) {
  bool joinsColumns = !c.operands("tensors").empty() && c.operands("tensors")[0]->type.rank() > 1;
  return joinEach(c, joinsColumns ? 1 : 0, [](Val x) { return atLeastVector(x); });
}

Vals vstack(Call& c) {
  return joinEach(c, 0, [](Val x) { return x.op("atleast_2d"); });
}

Vals dstack(Call& c) {
  return joinEach(c, 2, [](Val x) { return x.op("atleast_3d"); });
}

Vals columnStack(Call& c) {
  return joinEach(c, 1, [](Val x) { return x.rank() < 2 ? x.view({x.numel(), 1}) : x; });
}

Vals chunkCat(Call& c) {
  check(!c.operands("tensors").empty(), "there is nothing to concatenate");
  int dim = wrapDim(c.integer("dim"), c.operands("tensors")[0]->type.rank());
  Sym chunks = c.sym("num_chunks");
  return joinEach(c, dim + 1, [&](Val x) {
    Sym length = ceilDiv(x.size(dim), chunks);
    x = cat({x, c.b.full(withSize(x.shape(), dim, length * chunks - x.size(dim)), 0, x.dtype())}, dim);
    return x.op("unflatten.int", dim, Shape{chunks, length}).flatten(dim + 1);
  });
}

Vals blockDiagonal(Call& c) {
  Sym width = 0, left = 0;
  for (Val block : c.tensors("tensors")) width += block.size(-1);
  return joinEach(c, 0, [&](Val block) {
    Shape margins{left, width - left - block.size(-1)};
    left += block.size(-1);
    return block.op("atleast_2d").op("constant_pad_nd", margins);
  });
}

enum class Repeat : uint8_t {
  /// a b a b
  Whole,
  /// a a b b
  EachSlice,
};

Val repeatAlong(Val x, int dim, const Sym& count, Repeat how) {
  if (count == 1) return x;
  if (x.size(dim) == 1) return x.expand(withSize(x.shape(), dim, count));
  int added = how == Repeat::EachSlice ? dim + 1 : dim;
  return x.unsqueeze(added).expand(withSize(x.unsqueeze(added).shape(), added, count)).flatten(dim, dim + 1);
}

Vals tile(Call& c) {
  Shape counts = c.all()[1].as<Shape>();
  Shape shape = c.self().shape;
  size_t rank = std::max(counts.size(), shape.size());
  counts.insert(counts.begin(), rank - counts.size(), 1);
  shape.insert(shape.begin(), rank - shape.size(), 1);
  Val x = c.input().view(shape);
  for (int d = x.rank(); d-- > 0;) x = repeatAlong(x, d, counts[d], Repeat::Whole);
  return x;
}

/// The size along `dim` of a result that repeats each slice as often as `counts` says.
Sym repeatedSize(const Call& c, int dim, Val counts) {
  constexpr int64_t kUsualSize = 1024, kUsualRepeats = 16;
  if (c.has("output_size")) return c.sym("output_size");
  int64_t slices = std::min<int64_t>(counts.numel().upperBound(), INT32_MAX);
  return resultSizeFrom(c, dim, counts.sum({0}), /*min=*/0, std::max(kUsualSize, kUsualRepeats * slices));
}

Vals repeatPositions(Call& c) { return keepWith(c, {c.input(), repeatedSize(c, 0, c.input())}); }

Vals repeatInterleave(Call& c) {
  Val x = c.has("dim") ? c.input() : c.input().flatten();
  int dim = c.has("dim") ? c.dim() : 0;
  if (c.arg("repeats").is<Sym>()) return repeatAlong(x, dim, c.sym("repeats"), Repeat::EachSlice);
  Val counts = atLeastVector(c["repeats"]).expand({x.size(dim)});
  return x.op("index_select", dim, counts.op("repeat_interleave.Tensor", repeatedSize(c, dim, counts)));
}

Val rollAlong(Val x, int64_t dim, const Sym& shift) {
  Sym size = x.size(dim);
  if (size == 0 || size == 1) return x;
  Sym cut = -shift % max(size, 1);
  return cat({x.slice(dim, cut, size), x.slice(dim, 0, cut)}, dim);
}

Vals roll(Call& c) {
  const Shape& shifts = c.syms("shifts");
  Dims dims = c.integers("dims");
  check(std::ssize(shifts) == std::max(dims.size(), 1), "roll needs one shift for each dim");
  Val x = c.input();
  if (dims.empty()) return rollAlong(x.flatten(), 0, shifts[0]).view(x.shape());
  for (int i = 0; i < dims.size(); ++i) x = rollAlong(x, dims[i], shifts[i]);
  return x;
}

template <int direction>
Vals shiftSpectrum(Call& c) {
  Val x = c.input();
  for (int64_t dim : reducedList(c)) x = rollAlong(x, dim, x.size(dim) / 2 * direction);
  return x;
}

Vals flip(Call& c) {
  Dims dims;
  for (int64_t dim : c.integers("dims")) {
    if (c.self().size(dim) != 1) dims.push_back(wrapDim(dim, c.self().rank()));
  }
  return dims.empty() ? c.input() : keepWith(c, {c.input(), dims});
}

Vals rotate(Call& c) {
  Dims dims = c.integers("dims");
  check(dims.size() == 2, "rot90 needs two dims, not {}", dims);
  int64_t turns = (c.sym("k") % 4).fixed();
  if (turns % 2 == 0) return turns == 0 ? c.input() : c.input().op("flip", dims);
  return c.input().op("flip", dims[turns == 1 ? 1 : 0]).transpose(dims[0], dims[1]);
}

Vals broadcastTogether(Vals tensors) {
  Shape shape;
  for (Val x : tensors) shape = broadcast(shape, x.shape());
  for (Val& x : tensors) x = x.expand(shape);
  return tensors;
}

Vals meshgrid(Call& c) {
  Vals axes = c.tensors("tensors");
  int rank = static_cast<int>(axes.size());
  bool swapsFirstTwo = c.has("indexing") && c.string("indexing") == "xy" && rank > 1;
  for (int d = 0; d < rank; ++d) axes[d] = alongDim(axes[d], swapsFirstTwo && d < 2 ? 1 - d : d, rank);
  return broadcastTogether(axes);
}

Vals cartesianProduct(Call& c) {
  Vals columns = meshgrid(c);
  for (Val& column : columns) column = column.flatten();
  return columns.size() == 1 ? columns[0] : c.b.op("stack", columns, 1);
}

/// Grows the rows of positions one column at a time, keeping those that ascend.
Vals combinations(Call& c) {
  int64_t length = c.integer("r");
  supportOnly(length >= 0 && length <= kMaxRank, "combinations of {} elements are not supported", length);
  if (length == 0) return c.b.full({0}, 0, c.self().dtype);
  Val positions = c.b.arange(c.self().numel());
  Val rows = positions.unsqueeze(1);
  for (int64_t column = 1; column < length; ++column) {
    Val last = rows.slice(1, column - 1, column);
    Val pairs = (c.flag("with_replacement") ? last <= positions : last < positions).op("nonzero");
    rows = cat({rows.op("index_select", 0, pairs.select(1, 0)), pairs.slice(1, 1, 2)}, 1);
  }
  return c.input().op("take", rows);
}

Vals diagonalEmbed(Call& c) {
  Val x = c.input();
  Sym offset = c.sym("offset");
  Sym side = x.size(-1) + max(offset, -offset);
  Val columns = x.op("constant_pad_nd", Shape{max(offset, 0), max(-offset, 0)}).unsqueeze(-2);
  Val onDiagonal = (c.b.arange(side).unsqueeze(1) + offset).eq(c.b.arange(side));
  return where(onDiagonal, columns, c.b.full({}, 0, x.dtype()))
      .op("movedim.intlist", Dims{-2, -1}, Dims{c.integer("dim1"), c.integer("dim2")});
}

/// Writes `src` to the elements that the operator `view` reads.
template <OpName view>
Vals scatterThrough(Call& c) {
  std::vector<Arg> args{c.b.arange(c.self().numel()).view(c.self().shape)};
  args.insert(args.end(), c.all().begin() + 2, c.all().end());
  return c.input().op("put", c.b.call(view.text, std::move(args))[0], c["src"]);
}

Vals scatterPart(Call& c) {
  std::vector<Arg> args(c.all().begin(), c.all().end());
  args[1] = c["src"].to(c.self().dtype);
  return c.type("src").numel() == 0 ? c.input() : keepWith(c, std::move(args));
}

Val resized(Val x, const Shape& shape) {
  return x.flatten().op("constant_pad_nd", Shape{0, product(shape) - x.numel()}).view(shape);
}

constexpr OpDef kShapes[] = {
    {.schema = "aten::cat", .decompose = concatenate},
    {.schema = "aten::concat(Tensor[] tensors, int dim=0) -> Tensor", .decompose = sameAs<"cat">},
    {.schema = "aten::concatenate(Tensor[] tensors, int dim=0) -> Tensor", .decompose = sameAs<"cat">},
    {.schema = "aten::stack", .decompose = stack},
    {.schema = "aten::hstack(Tensor[] tensors) -> Tensor", .decompose = hstack},
    {.schema = "aten::vstack(Tensor[] tensors) -> Tensor", .decompose = vstack},
    {.schema = "aten::row_stack(Tensor[] tensors) -> Tensor", .decompose = vstack},
    {.schema = "aten::dstack(Tensor[] tensors) -> Tensor", .decompose = dstack},
    {.schema = "aten::column_stack(Tensor[] tensors) -> Tensor", .decompose = columnStack},
    {.schema = "aten::_chunk_cat(Tensor[] tensors, int dim, int num_chunks) -> Tensor", .decompose = chunkCat},
    {.schema = "aten::block_diag(Tensor[] tensors) -> Tensor", .decompose = blockDiagonal},

    {.schema = "aten::repeat", .decompose = tile},
    {.schema = "aten::tile(Tensor self, SymInt[] dims) -> Tensor", .decompose = tile},
    {.schema = "aten::repeat_interleave.Tensor", .decompose = repeatPositions},
    {.schema = "aten::repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? "
               "output_size=None) -> Tensor",
     .decompose = repeatInterleave},
    {.schema = "aten::repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? "
               "output_size=None) -> Tensor",
     .decompose = repeatInterleave},
    {.schema = "aten::broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a)[]",
     .decompose = [](Call& c) -> Vals { return broadcastTogether(c.tensors("tensors")); }},
    {.schema = "aten::meshgrid(Tensor(a)[] tensors) -> Tensor(a)[]", .decompose = meshgrid},
    {.schema = "aten::meshgrid.indexing(Tensor(a)[] tensors, *, str indexing) -> Tensor(a)[]", .decompose = meshgrid},
    {.schema = "aten::cartesian_prod(Tensor(a)[] tensors) -> Tensor(a)", .decompose = cartesianProduct},
    {.schema = "aten::combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor",
     .decompose = combinations},

    {.schema = "aten::roll", .decompose = roll},
    {.schema = "aten::fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor", .decompose = shiftSpectrum<1>},
    {.schema = "aten::fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor", .decompose = shiftSpectrum<-1>},
    {.schema = "aten::flip", .decompose = flip},
    {.schema = "aten::flipud(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("flip", 0); }},
    {.schema = "aten::fliplr(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().op("flip", 1); }},
    {.schema = "aten::rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor", .decompose = rotate},

    {.schema = "aten::diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor",
     .decompose = diagonalEmbed},
    {.schema = "aten::diagflat(Tensor self, int offset=0) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().flatten().op("diag_embed", c.arg("offset")); }},
    {.schema = "aten::diag(Tensor self, int diagonal=0) -> Tensor",
     .decompose = [](Call& c) -> Vals {
       return c.input().op(c.self().rank() == 1 ? "diag_embed" : "diagonal", c.arg("diagonal"));
     }},
    {.schema = "aten::slice_scatter", .decompose = scatterPart},
    {.schema = "aten::select_scatter", .decompose = scatterPart},
    {.schema = "aten::diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor",
     .decompose = scatterThrough<"diagonal">},
    {.schema = "aten::as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, SymInt? "
               "storage_offset=None) -> Tensor",
     .traits = ReadsStrides,
     .decompose = scatterThrough<"as_strided">},
    {.schema = "aten::resize(Tensor self, SymInt[] size) -> Tensor",
     .traits = ReadsStrides,
     .decompose = [](Call& c) -> Vals { return resized(c.input(), c.syms("size")); }},
    {.schema = "aten::resize_as(Tensor self, Tensor the_template) -> Tensor",
     .traits = ReadsStrides,
     .decompose = [](Call& c) -> Vals { return resized(c.input(), c.type("the_template").shape); }},
};

}  // namespace

std::span<const OpDef> shapeOps() { return kShapes; }

}  // namespace ptec
