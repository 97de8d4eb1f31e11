// Rearrangements that ptec itself writes as permutes, slices and joins, but that ExecuTorch's exporter keeps;
// and flip, windows and triangles.
#include "ops/kernels/families.h"
#include "ops/kernels/strided.h"

namespace ptec {
namespace {

/// The dims that `transpose_copy` names, or those that `t_copy` implies.
std::pair<int, int> swappedDims(const Args& a) {
  if (a.has("dim0")) return {a.dim("dim0"), a.dim("dim1")};
  check(a.self().rank() <= 2, "t needs at most 2 dims, not {}", a.self());
  return {0, wrapDim(-1, a.self().rank())};
}

Types inferTranspose(const Args& a) {
  auto [first, second] = swappedDims(a);
  Shape shape = a.self().shape;
  if (first != second) std::swap(shape[first], shape[second]);
  return {a.self().with(shape)};
}

void transpose(Kernel& k) {
  auto [first, second] = swappedDims(k);
  Strided from = k.input();
  std::swap(from.sizes[first], from.sizes[second]);
  std::swap(from.strides[first], from.strides[second]);
  from.read(k.out());
}

Types inferFlip(const Args& a) {
  reducedDims(a, "dims");  // Refuses a dim that is out of range.
  return likeSelf(a);
}

void flip(Kernel& k) {
  Strided from = k.input();
  DimSet flipped = k.syms("dims").empty() ? DimSet() : reducedDims(k, "dims");
  for (int d = 0; d < k.input().rank(); ++d) {
    if (flipped[d]) from.slice(d, from.sizes[d] - 1, from.sizes[d], -1);
  }
  from.read(k.out());
}

Types inferRoll(const Args& a) {
  check(a.syms("shifts").size() == std::max<size_t>(a.syms("dims").size(), 1), "roll needs one shift for each dim");
  return inferFlip(a);
}

void roll(Kernel& k) {
  Dims dims = k.integers("dims"), shifts = k.integers("shifts");
  Tensor from = k.input(), to = k.out();
  if (to.numel() == 0) return;
  if (dims.empty() || from.rank() == 0) {
    from.sizes = {from.numel()};
    to.sizes = from.sizes;
  }
  for (int i = 0; i < shifts.size(); ++i) {
    int dim = wrapDim(dims[i], from.rank());
    int64_t size = from.sizes[dim];
    int64_t shift = (Sym(shifts[i]) % size).fixed();
    to.data = i + 1 == shifts.size() ? k.out().data : k.scratch<uint8_t>(std::ssize(to.bytes()));
    Strided(from).slice(dim, 0, size - shift).copyTo(Strided(to).slice(dim, shift, size - shift));
    Strided(from).slice(dim, size - shift, shift).copyTo(Strided(to).slice(dim, 0, shift));
    from = to;
  }
}

Types inferRepeat(const Args& a) {
  Shape shape = a.syms("repeats");
  int64_t added = std::ssize(shape) - a.self().rank();
  check(added >= 0, "{} has more dims than the repeats {}", a.self(), shape);
  for (int d = 0; d < a.self().rank(); ++d) shape[added + d] *= a.self().shape[d];
  return {a.self().with(shape)};
}

/// Each dim that repeats is read as two, of which the outer has a stride of 0.
void repeat(Kernel& k) {
  Dims counts = k.integers("repeats");
  Dims strides = contiguousStrides(k.input().sizes);
  Strided from = Tensor{k.input().dtype, {}, k.input().data};
  int addedDims = counts.size() - k.input().rank();
  for (int i = 0; i < counts.size(); ++i) {
    int d = i - addedDims;
    if (counts[i] != 1) from.append(counts[i], 0);
    if (d >= 0) from.append(k.input().sizes[d], strides[d]);
  }
  if (k.out().numel() > 0) from.read(k.out());
}

Types inferStack(const Args& a) {
  const Operands& parts = a.operands("tensors");
  check(!parts.empty(), "stack needs at least one tensor");
  Type result = parts[0]->type.with(DType::Bool);
  for (const Operand* part : parts) {
    check(mayEqual(part->type.shape, result.shape), "{} cannot be stacked on {}", part->type, parts[0]->type);
    result.dtype = promote(result.dtype, part->type.dtype);
  }
  result.shape.insert(result.shape.begin() + wrapDim(a.integer("dim"), result.rank() + 1), parts.size());
  return {result};
}

void stack(Kernel& k) {
  int dim = wrapDim(k.integer("dim"), k.out().rank());
  int64_t position = 0;
  for (const Operand* part : k.operands("tensors"))
    Strided(k.out()).slice(dim, position++, 1).write(k.converted(Kernel::tensorOf(part), k.out().dtype));
}

/// The lengths of the parts of a split or an unbind.
Shape partLengths(const Args& a) {
  constexpr int64_t kMaxParts = 1 << 20;
  check(a.self().rank() > 0, "a rank-0 tensor cannot be split");
  Sym size = a.self().size(a.dim());
  if (a.has("split_sizes")) return a.syms("split_sizes");
  if (a.has("split_size") && size == 0) return {0};
  Sym length = a.has("split_size") ? a.sym("split_size") : 1;
  check(mayBeAtMost(1, length) && ceilDiv(size, length).fixed() <= kMaxParts, "{} cannot be split into parts of {}",
        a.self(), length);
  Shape lengths(ceilDiv(size, length).fixed(), length);
  if (!lengths.empty()) lengths.back() = size - length * (lengths.size() - 1);
  return lengths;
}

Types inferSplit(const Args& a) {
  Types parts;
  Sym total = 0;
  for (const Sym& length : partLengths(a)) {
    check(mayBeAtMost(0, length), "a part cannot have the size {}", length);
    parts.push_back(a.self().with(a.self().dtype));
    parts.back().shape[a.dim()] = length;
    total += length;
  }
  sameSize(total, a.self().size(a.dim()), "the sum of the parts and the size");
  return parts;
}

Types inferUnbind(const Args& a) {
  Types rows = inferSplit(a);
  for (Type& row : rows) row.shape.erase(row.shape.begin() + a.dim());
  return rows;
}

void split(Kernel& k) {
  int dim = k.dim();
  int64_t start = 0;
  for (size_t i = 0; i < k.outCount(); ++i) {
    int64_t length = k.out(i).rank() < k.input().rank() ? 1 : k.out(i).sizes[dim];
    Strided(k.input()).slice(dim, start, length).read(k.out(i));
    start += length;
  }
}

Sym narrowStart(const Args& a) {
  return a.sym("start").upperBound() < 0 ? a.sym("start") + a.self().size(a.dim()) : a.sym("start");
}

Types inferNarrow(const Args& a) {
  Shape shape = a.self().shape;
  Sym start = narrowStart(a), length = a.sym("length");
  check(!shape.empty() && mayBeAtMost(0, min(start, length)) && mayBeAtMost(start + length, shape[a.dim()]),
        "{} has no {} elements from {} along dim {}", a.self(), length, start, a.dim());
  shape[a.dim()] = length;
  return {a.self().with(shape)};
}

void narrow(Kernel& k) { Strided(k.input()).slice(k.dim(), narrowStart(k).fixed(), k.integer("length")).read(k.out()); }

Types inferDiagonal(const Args& a) {
  int rows = a.dim("dim1"), columns = a.dim("dim2");
  check(rows != columns, "a diagonal needs two different dims");
  Shape shape;
  for (int d = 0; d < a.self().rank(); ++d) {
    if (d != rows && d != columns) shape.push_back(a.self().shape[d]);
  }
  Sym offset = a.sym("offset");
  shape.push_back(max(min(a.self().size(rows) + min(offset, 0), a.self().size(columns) - max(offset, 0)), 0));
  return {a.self().with(shape)};
}

void diagonal(Kernel& k) {
  if (k.out().numel() == 0) return;
  int rows = k.dim("dim1"), columns = k.dim("dim2");
  int64_t offset = k.integer("offset");
  Dims strides = contiguousStrides(k.input().sizes);
  int64_t first = offset > 0 ? offset * strides[columns] : -offset * strides[rows];
  Strided from = Tensor{k.input().dtype, {}, k.input().at(first)};
  for (int d = 0; d < strides.size(); ++d) {
    if (d != rows && d != columns) from.append(k.input().sizes[d], strides[d]);
  }
  from.append(k.out().size(-1), strides[rows] + strides[columns]).read(k.out());
}

Types inferUnfold(const Args& a) {
  int dim = a.dim("dimension");
  Sym length = a.sym("size"), step = a.sym("step");
  check(mayBeAtMost(1, step) && mayBeAtMost(0, length) && mayBeAtMost(length, a.self().size(dim)),
        "windows of {}, {} apart, do not fit in {}", length, step, a.self());
  Shape shape = a.self().shape;
  if (!shape.empty()) shape[dim] = (shape[dim] - length) / step + 1;
  shape.push_back(length);
  return {a.self().with(shape)};
}

void unfold(Kernel& k) {
  Strided from = k.input();
  int dim = k.dim("dimension");
  int64_t stride = from.strides[dim];
  if (k.input().rank() > 0) from.slice(dim, 0, k.out().sizes[dim], k.integer("step"));
  from.append(k.integer("size"), stride).read(k.out());
}

Types inferAsStrided(const Args& a) {
  const Shape &sizes = a.syms("size"), &strides = a.syms("stride");
  check(sizes.size() == strides.size(), "as_strided needs one stride for each size");
  Sym last = a.has("storage_offset") ? a.sym("storage_offset") : 0;
  Sym least = last;
  for (size_t d = 0; d < sizes.size(); ++d) {
    last += (sizes[d] - 1) * strides[d];
    least = min(least, min(sizes[d], strides[d]));
  }
  check(mayBeAtMost(0, least) && (product(sizes) == 0 || mayBeAtMost(last + 1, a.self().numel())),
        "as_strided reads memory outside its tensor");
  return {a.self().with(sizes)};
}

void asStrided(Kernel& k) {
  Strided from = k.input();
  from.sizes = k.out().sizes;
  from.strides = k.integers("stride");
  from.offset = k.has("storage_offset") ? k.integer("storage_offset") : 0;
  from.read(k.out());
}

Types inferTriangle(const Args& a) {
  check(a.self().rank() >= 2, "a triangle needs a matrix, not {}", a.self());
  return likeSelf(a);
}

enum class Triangle : uint8_t { Lower, Upper };

void keepTriangle(const Kernel& k, Triangle triangle) {
  const Tensor& out = k.out();
  copyInto(k, k.input(), out);
  int64_t rows = out.size(-2), columns = out.size(-1);
  int64_t diagonal = std::clamp(k.integer("diagonal"), -rows, columns);
  bool isLower = triangle == Triangle::Lower;
  for (int64_t row = 0, count = out.numel(); row * columns < count; ++row) {
    int64_t border = std::clamp<int64_t>(row % rows + diagonal + (isLower ? 1 : 0), 0, columns);
    int64_t cleared = isLower ? columns - border : border;
    std::memset(out.at(row * columns + (isLower ? border : 0)), 0, cleared * elementSize(out.dtype));
  }
}

constexpr OpDef kRearrangements[] = {
    {.schema = "aten::transpose_copy.int(Tensor self, int dim0, int dim1) -> Tensor",
     .out = "transpose_copy.int_out",
     .traits = Moves,
     .infer = inferTranspose,
     .kernel = transpose},
    {.schema = "aten::t_copy(Tensor self) -> Tensor",
     .out = "t_copy.out",
     .traits = Moves,
     .infer = inferTranspose,
     .kernel = transpose},
    {.schema = "aten::flip(Tensor self, int[] dims) -> Tensor",
     .out = "flip.out",
     .traits = Moves,
     .infer = inferFlip,
     .kernel = flip},
    {.schema = "aten::roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor",
     .out = "roll.out",
     .traits = Moves,
     .infer = inferRoll,
     .kernel = roll},
    {.schema = "aten::repeat(Tensor self, SymInt[] repeats) -> Tensor",
     .out = "repeat.out",
     .traits = Moves,
     .infer = inferRepeat,
     .kernel = repeat},
    {.schema = "aten::stack(Tensor[] tensors, int dim=0) -> Tensor",
     .out = "stack.out",
     .traits = Moves,
     .infer = inferStack,
     .kernel = stack},
    {.schema = "aten::split_copy.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]",
     .out = "split_copy.Tensor_out",
     .traits = Moves,
     .infer = inferSplit,
     .kernel = split},
    {.schema = "aten::split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]",
     .out = "split_with_sizes_copy.out",
     .traits = Moves,
     .infer = inferSplit,
     .kernel = split},
    {.schema = "aten::unbind_copy.int(Tensor self, int dim=0) -> Tensor[]",
     .out = "unbind_copy.int_out",
     .traits = Moves,
     .infer = inferUnbind,
     .kernel = split},
    {.schema = "aten::narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor",
     .out = "narrow_copy.out",
     .traits = Moves,
     .infer = inferNarrow,
     .kernel = narrow},
    {.schema = "aten::diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor",
     .out = "diagonal_copy.out",
     .traits = Moves,
     .infer = inferDiagonal,
     .kernel = diagonal},
    {.schema = "aten::unfold_copy(Tensor self, int dimension, int size, int step) -> Tensor",
     .out = "unfold_copy.out",
     .traits = Moves | HasStockForm,
     .infer = inferUnfold,
     .kernel = unfold},
    {.schema =
         "aten::as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor",
     .out = "as_strided_copy.out",
     .traits = Moves,
     .infer = inferAsStrided,
     .kernel = asStrided},
    {.schema = "aten::tril(Tensor self, SymInt diagonal=0) -> Tensor",
     .out = "tril.out",
     .traits = Moves | HasStockForm,
     .infer = inferTriangle,
     .kernel = [](Kernel& k) { keepTriangle(k, Triangle::Lower); }},
    {.schema = "aten::triu(Tensor self, SymInt diagonal=0) -> Tensor",
     .out = "triu.out",
     .traits = Moves | HasStockForm,
     .infer = inferTriangle,
     .kernel = [](Kernel& k) { keepTriangle(k, Triangle::Upper); }},
};

}  // namespace

std::span<const OpDef> rearrangeKernels() { return kRearrangements; }

}  // namespace ptec
