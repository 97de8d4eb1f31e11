// Operators that rearrange elements in a pattern that does not depend on the data.
#include "ops/kernels/families.h"
#include "ops/kernels/strided.h"

namespace ptec {
namespace {

Types inferPermute(const Args& a) {
  Dims order = a.integers("dims");
  check(order.size() == a.self().rank() &&
            (order.empty() || std::cmp_equal(reducedDims(a, "dims").count(), order.size())),
        "{} is not an order of the dims of {}", order, a.self());
  Shape shape;
  for (int64_t dim : order) shape.push_back(a.self().size(dim));
  return {a.self().with(shape)};
}

Types inferExpand(const Args& a) {
  Shape shape = a.syms("size");
  int64_t added = std::ssize(shape) - a.self().rank();
  check(added >= 0, "{} cannot be expanded to {}", a.self(), shape);
  for (int d = 0; d < a.self().rank(); ++d) {
    if (shape[added + d] == -1) shape[added + d] = a.self().shape[d];
  }
  checkBroadcastsTo(a.self().shape, shape);
  return {a.self().with(shape)};
}

/// The bounds of a slice, or of the one-element slice that a `select` takes.
SliceBounds boundsOf(const Args& a) {
  check(a.self().rank() > 0, "a rank-0 tensor cannot be indexed");
  Sym size = a.self().size(a.dim());
  if (a.has("index")) return {.start = wrapIndex(a.sym("index"), size), .length = 1, .step = 1};
  return sliceBounds(size, a.arg("start"), a.arg("end"), a.sym("step"));
}

Types inferPart(const Args& a) {
  Shape shape = a.self().shape;
  Sym length = boundsOf(a).length;
  shape[a.dim()] = length;
  if (a.has("index")) shape.erase(shape.begin() + a.dim());
  return {a.self().with(shape)};
}

Types inferScatterPart(const Args& a) {
  Shape part = inferPart(a)[0].shape;
  check(mayEqual(a.type("src").shape, part), "{} cannot be written to a part of shape {}", a.type("src"), part);
  return likeSelf(a);
}

Strided partOf(const Kernel& k, const Tensor& tensor) {
  auto [start, length, step] = boundsOf(k);
  return Strided(tensor).slice(k.dim(), start.fixed(), length.fixed(), step.fixed());
}

void readPart(Kernel& k) { partOf(k, k.input()).read(k.out()); }

void scatterPart(Kernel& k) {
  copyInto(k, k.input(), k.out());
  partOf(k, k.out()).write(k.converted(k["src"], k.out().dtype));
}

/// PyTorch lets a tensor of shape [0] join any others.
bool isPlaceholder(const Type& type) { return type.rank() == 1 && type.shape[0] == 0; }

Types inferCat(const Args& a) {
  check(!a.operands("tensors").empty(), "cat needs at least one tensor");
  Type result{DType::Bool, {0}};
  for (const Operand* part : a.operands("tensors")) {
    const Type& type = part->type;
    check(type.rank() > 0, "a rank-0 tensor cannot be concatenated");
    result.dtype = promote(result.dtype, type.dtype);
    if (isPlaceholder(type)) continue;
    if (isPlaceholder(result)) {
      result.shape = type.shape;
      wrapDim(a.integer("dim"), type.rank());  // Refuses a dim that is out of range.
      continue;
    }
    checkRank(type, result.rank(), "each tensor in cat");
    int dim = wrapDim(a.integer("dim"), type.rank());
    for (int d = 0; d < type.rank(); ++d) {
      Sym& size = result.shape[d];
      size = d == dim ? size + type.shape[d] : sameSize(size, type.shape[d], "the sizes of concatenated tensors");
    }
  }
  return {result};
}

void cat(Kernel& k) {
  int64_t start = 0;
  for (const Operand* operand : k.operands("tensors")) {
    const Tensor& part = Kernel::tensorOf(operand);
    if (part.numel() == 0) continue;
    int dim = wrapDim(k.integer("dim"), part.rank());
    Strided(k.out()).slice(dim, start, part.sizes[dim]).write(k.converted(part, k.out().dtype));
    start += part.sizes[dim];
  }
}

Types inferPad(const Args& a) {
  const Shape& pad = a.syms("pad");
  Shape shape = a.self().shape;
  check(pad.size() % 2 == 0 && pad.size() / 2 <= shape.size(), "the padding {} does not suit {}", pad, a.self());
  for (size_t i = 0; i < pad.size() / 2; ++i) {
    Sym& size = shape[shape.size() - 1 - i];
    check(mayBeAtMost(0, size + min(pad[2 * i], 0) + min(pad[2 * i + 1], 0)), "the padding {} crops more than {} has",
          pad, a.self());
    size += pad[2 * i] + pad[2 * i + 1];
  }
  return {a.self().with(shape)};
}

void pad(Kernel& k) {
  copyInto(k, k.tensorOrNumber(k.arg("value")), k.out());
  Strided from = k.input(), to = k.out();
  const Shape& pad = k.syms("pad");
  for (size_t i = 0; i < pad.size() / 2; ++i) {
    int dim = k.input().rank() - 1 - static_cast<int>(i);
    int64_t before = pad[2 * i].fixed(), after = pad[2 * i + 1].fixed();
    int64_t kept = from.sizes[dim] + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
    from.slice(dim, std::max<int64_t>(-before, 0), kept);
    to.slice(dim, std::max<int64_t>(before, 0), kept);
  }
  from.copyTo(to);
}

constexpr OpDef kMovement[] = {
    {.schema = "aten::permute_copy(Tensor self, int[] dims) -> Tensor",
     .out = "permute_copy.out",
     .traits = Moves,
     .infer = inferPermute,
     .kernel = [](Kernel& k) { Strided(k.input()).permute(k.integers("dims")).read(k.out()); }},
    {.schema = "aten::expand_copy(Tensor self, SymInt[] size, *, bool implicit=False) -> Tensor",
     .out = "expand_copy.out",
     .traits = Moves,
     .infer = inferExpand,
     .kernel = [](Kernel& k) { copyInto(k, k.input(), k.out()); }},
    {.schema = "aten::slice_copy.Tensor(Tensor self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) "
               "-> Tensor",
     .out = "slice_copy.Tensor_out",
     .traits = Moves,
     .infer = inferPart,
     .kernel = readPart},
    {.schema = "aten::select_copy.int(Tensor self, int dim, SymInt index) -> Tensor",
     .out = "select_copy.int_out",
     .traits = Moves,
     .infer = inferPart,
     .kernel = readPart},
    {.schema = "aten::slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt "
               "step=1) -> Tensor",
     .out = "slice_scatter.out",
     .traits = Moves,
     .infer = inferScatterPart,
     .kernel = scatterPart},
    {.schema = "aten::select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor",
     .out = "select_scatter.out",
     .traits = Moves,
     .infer = inferScatterPart,
     .kernel = scatterPart},
    {.schema = "aten::cat(Tensor[] tensors, int dim=0) -> Tensor",
     .out = "cat.out",
     .traits = Moves,
     .infer = inferCat,
     .kernel = cat},
    {.schema = "aten::constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor",
     .out = "constant_pad_nd.out",
     .traits = Moves,
     .infer = inferPad,
     .kernel = pad},
};

}  // namespace

std::span<const OpDef> movementKernels() { return kMovement; }

}  // namespace ptec
