// Reading and writing at positions held in tensors. The kernels are left only int64 indices, never masks.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

bool isMask(Val index) { return index && (index.dtype() == DType::Bool || index.dtype() == DType::U8); }

void checkMaskFits(Val mask, const Type& self, int64_t firstDim) {
  check(firstDim + mask.rank() <= self.rank(), "the mask {} has too many dims for {}", mask.type(), self);
  for (int d = 0; d < mask.rank(); ++d) sameSize(mask.size(d), self.size(firstDim + d), "the sizes of mask and tensor");
}

/// `self` and its indices, with each mask replaced by the positions that it marks.
struct Indexing {
  explicit Indexing(const Call& c) : self(c.input()) {
    for (Val index : c.tensors("indices")) {
      if (!isMask(index)) {
        indices.push_back(index ? index.to(DType::I64) : index);
        continue;
      }
      if (index.rank() == 0) self = self.unsqueeze(std::ssize(indices));
      checkMaskFits(index, self.type(), std::ssize(indices));
      for (Val column : index.ops("nonzero_numpy")) indices.push_back(column);
    }
    while (!indices.empty() && !indices.back()) indices.pop_back();
  }

  Val self;
  Vals indices;
};

/// The position of the only index that is not None, or -1.
int onlyIndex(const Vals& indices) {
  auto isGiven = [](Val index) { return static_cast<bool>(index); };
  if (std::ranges::count_if(indices, isGiven) != 1) return -1;
  return static_cast<int>(std::ranges::find_if(indices, isGiven) - indices.begin());
}

/// Replaces `dim` by the dims of `positions`.
Val pick(Val x, int dim, Val positions) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + dim), positions.shape().begin(), positions.shape().end());
  return x.op("index_select", dim, positions.flatten()).view(shape);
}

Vals index(Call& c) {
  auto [self, indices] = Indexing(c);
  int dim = onlyIndex(indices);
  // Whole rows are far quicker on the stock runtime, and constant indices wrap for free.
  if (dim >= 0 && dim < self.rank() && indices[dim].value()->constant && self.size(dim).isConstant())
    return pick(self, dim, wrapIndices(indices[dim], self.size(dim)));
  return keepWith(c, {self, indices});
}

Vals indexPut(Call& c) {
  Val values = c["values"].to(c.self().dtype);
  Vals given = c.tensors("indices");
  // Writing the same values everywhere under one mask needs no size that depends on the data.
  if (int dim = onlyIndex(given); dim >= 0 && isMask(given[dim])) {
    Val mask = given[dim];
    checkMaskFits(mask, c.self(), dim);
    if (values.numel() == 1) values = values.view({});
    if (values.rank() <= c.self().rank() - dim - mask.rank()) {
      while (mask.rank() < c.self().rank() - dim) mask = mask.unsqueeze(-1);
      return where(mask, c.flag("accumulate") ? c.input() + values : values, c.input());
    }
  }
  auto [self, indices] = Indexing(c);
  if (values.numel() == 0) return c.input();
  // Whole slices can be written in place, but only if the values have the slices' own shape.
  if (int dim = onlyIndex(indices); dim >= 0 && indices[dim].rank() == 1 && values.rank() < self.rank()) {
    Shape slices = self.shape();
    slices[dim] = indices[dim].size(0);
    checkBroadcastsTo(values.shape(), slices);
    if (values.numel() == product(slices)) values = values.view(slices);
  }
  return keepWith(c, {self, indices, values, c.arg("accumulate")})[0].view(c.self().shape);
}

enum class Write : uint8_t { Replace, Accumulate };

/// Writes `values` to the slices of `self` along `dim` that `index` names.
Val putSlices(const Call& c, Val values, Write write) {
  Vals indices(c.dim(), Val());
  indices.push_back(c["index"].flatten());
  return atLeastVector(c.input()).op("index_put", indices, values, write == Write::Accumulate).view(c.self().shape);
}

Vals indexReduce(Call& c) {
  Val source = c["source"];
  Val index = alongDim(c["index"], c.dim(), source.rank()).expand(source.shape());
  return c.input().op("scatter_reduce.two", c.dim(), index, source, c.arg("reduce"), c.arg("include_self"));
}

Vals put(Call& c) {
  Val flat = c.input().flatten();
  return flat.op("index_put", Vals(c["index"].flatten()), c["source"].flatten(), c.arg("accumulate"))
      .view(c.self().shape);
}

Vals indexSelect(Call& c) {
  Val rows = keepWith(c, {atLeastVector(c.input()), c.dim(), atLeastVector(c["index"])})[0];
  return c.self().rank() == 0 ? rows.view({}) : rows;
}

Vals gather(Call& c) {
  Val index = c["index"].to(DType::I64);
  return keepWith(c, {atLeastVector(c.input()), c.dim(), atLeastVector(index)})[0].view(index.shape());
}

Vals takeAlongDim(Call& c) {
  Val x = c.input();
  Val indices = c["indices"];
  if (!c.has("dim")) return x.op("take", indices.flatten());
  if (x.rank() == 0) return x.op("gather", 0, indices);
  int dim = c.dim();
  Shape shape = broadcast(withSize(x.shape(), dim, 1), withSize(indices.shape(), dim, 1));
  Val source = x.expand(withSize(shape, dim, x.size(dim)));
  Val positions = wrapIndices(indices, x.size(dim)).expand(withSize(shape, dim, indices.size(dim)));
  return source.op("gather", dim, positions);
}

/// The part of the argument `src`, or the number `value`, that a scatter reads.
Val scatteredValues(const Call& c, Val index) {
  if (!c.has("src")) return c.b.full(index.shape(), c.arg("value"), c.self().dtype);
  Val source = atLeastVector(c["src"]);
  checkRank(source.type(), index.rank(), "a scatter's source");
  for (int d = 0; d < index.rank(); ++d) source = source.slice(d, 0, index.size(d));
  return source;
}

/// A scatter's operands, with at least one dim and with as many values as indices.
struct Scatter {
  explicit Scatter(const Call& c)
      : self(atLeastVector(c.input())),
        index(atLeastVector(c["index"]).to(DType::I64)),
        values(scatteredValues(c, index)),
        dim(c.dim()) {}

  Val self, index, values;
  int dim;
};

/// `index` as it was before it was expanded, if it was. That has as many dims, of which some have size 1.
Val unexpanded(Val index) {
  const Node* expansion = index.value()->from("aten::expand_copy");
  if (!expansion) return index;
  Val narrow = index.builder()[expansion->input()];
  while (narrow.rank() < index.rank()) narrow = narrow.unsqueeze(0);
  return narrow;
}

Vals scatter(Call& c) {
  if (c.type("index").numel() == 0) return c.input();
  auto [self, index, values, dim] = Scatter(c);
  if (c.has("value") && !knownNumber(c, "value")) return c.input().op("scatter.src", dim, index, values);
  return keepWith(c, {self, dim, index, c.has("value") ? c.arg("value") : Arg(values)})[0].view(c.self().shape);
}

/// An index that is one vector, expanded over whole slices, need not be stored.
Vals scatterAdd(Call& c) {
  Val index = c["index"];
  Val narrow = unexpanded(index);
  bool isVector = c.self().rank() > 1 && narrow.numel() != index.numel() && narrow.size(c.dim()) == narrow.numel();
  if (!isVector || index.shape() != withSize(c.self().shape, c.dim(), narrow.numel())) return scatter(c);
  c.b.assertTrue(narrow >= 0, "a scatter's indices are not negative");
  return c.input().op("index_add", c.dim(), narrow.flatten(), scatteredValues(c, index));
}

/// How many values go into each element of a scatter's result. It has size 1 along the dims where all are alike.
Val countScattered(const Scatter& scatter, Val index, bool includesSelf) {
  Shape counts = scatter.self.shape(), ones = scatter.values.shape();
  for (int d = 0; d < index.rank(); ++d) {
    if (d != scatter.dim && index.size(d) == 1 && ones[d] == counts[d]) counts[d] = ones[d] = 1;
  }
  Builder& b = index.builder();
  return b.full(counts, 1, DType::I64)
      .op("ptec::scatter_reduce", scatter.dim, index, b.full(ones, 1, DType::I64), "sum", includesSelf);
}

Vals scatterReduce(Call& c) {
  if (c.type("index").numel() == 0) return c.input();
  Scatter scatter(c);
  std::string how(c.string("reduce"));
  bool averages = how == "mean";
  if (how == "add" || averages) how = "sum";
  if (how == "multiply") how = "prod";
  bool includesSelf = !c.has("include_self") || c.flag("include_self");
  Val index = unexpanded(scatter.index);
  Val total = scatter.self.op("ptec::scatter_reduce", scatter.dim, index, scatter.values, how, includesSelf);
  if (!averages) return total.view(c.self().shape);
  Val count = countScattered(scatter, index, includesSelf);
  Val mean = isFloat(total.dtype()) ? total / count : total.op("floor_divide", count).to(total.dtype());
  return mean.view(c.self().shape);
}

/// Gives each value the result of `op` over all the values with its index, so that any of them may be written.
Val combineByIndex(Val index, Val values, int dim, std::string_view op) {
  index = index.expand(withSize(index.shape(), dim, values.size(dim)));
  auto pick = [&](Val x, Val positions) { return x.op("gather", dim, positions.expand(values.shape())); };
  Vals sorted = index.ops("topk", index.size(dim), dim, /*largest=*/false);
  Val keys = sorted[0];
  auto combineEqualKeys = [&](const Vals& earlier, const Vals& later) {
    return Vals{later[0], where(earlier[0].eq(later[0]), earlier[1].op(op, later[1]), later[1])};
  };
  Val running = scanByDoubling({keys, pick(values, sorted[1])}, dim, combineEqualKeys)[1];
  Val last = keys.movedim(dim, -1).op("ptec::search_sorted", index.movedim(dim, -1), /*right=*/true) - 1;
  return pick(running, last.movedim(-1, dim));
}

Vals scatterReduceOnStock(Call& c) {
  Val self = c.input();
  Val values = c["src"];
  Val index = c["index"].expand(values.shape());
  std::string_view how = c.string("reduce");
  if (how == "sum") {
    Val start = c.flag("include_self") ? self : self.op("scatter.value", c.dim(), index, 0);
    return start.op("scatter_add", c.dim(), index, values);
  }
  std::string_view op = "mul.Tensor";
  if (how == "amax") op = "maximum";
  if (how == "amin") op = "minimum";
  Val combined = combineByIndex(c["index"], values, c.dim(), op);
  if (c.flag("include_self")) combined = combined.op(op, self.op("gather", c.dim(), index));
  return self.op("scatter.src", c.dim(), index, combined);
}

Vals maskedScatter(Call& c) {
  Vals both = c.b.call("broadcast_tensors", {Vals{c.input(), c["mask"]}});
  return keepWith(c, {both[0], both[1], c["source"]});
}

Vals nonzeroColumns(Call& c) { return atLeastVector(c.input()).op("nonzero").ops("unbind.int", 1); }

/// Each nonzero element is written to the row that its rank gives; all others go to a spare last row.
Vals nonzeroStatic(Call& c) {
  Sym size = c.sym("size");
  Sym stride = c.self().numel();
  if (stride == 0 || c.self().rank() == 0) return c.b.full({size, c.self().rank()}, c.arg("fill_value"), DType::I64);
  Val marked = c.input().flatten().to(DType::Bool);
  Val row = where(marked, minimum(marked.op("cumsum", 0) - 1, size), size);
  Val flat = c.b.full({size + 1}, -1, DType::I64).op("scatter.src", 0, row, c.b.arange(stride)).slice(0, 0, size);
  Vals columns;
  for (const Sym& length : c.self().shape) {
    stride = stride / length;
    columns.push_back(flat.op("floor_divide", stride).op("remainder.Tensor", length));
  }
  return where(flat.unsqueeze(1) < 0, c.arg("fill_value"), c.b.op("stack", columns, 1));
}

/// Indices under a false mask may be out of range, so all are brought into it.
Vals boundedIndices(const Call& c) {
  Vals indices = c.tensors("indices");
  for (int d = 0; d < std::ssize(indices); ++d) {
    if (indices[d]) indices[d] = indices[d].op("clamp.Tensor", -c.self().size(d), c.self().size(d) - 1);
  }
  return indices;
}

Vals maskedIndex(Call& c) {
  Vals indices = boundedIndices(c);
  if (c.self().numel() != 0)
    return c.input().op("index.Tensor", indices).op("masked_fill.Scalar", ~c["mask"], c.arg("fill"));
  Type picked =
      inferTypes(c.b.graph.ops(), c.b.graph.ops()["aten::index.Tensor"], std::array<Arg, 2>{c.input(), indices})[0];
  return c.b.full(picked.shape, c.arg("fill"), picked.dtype);
}

Vals maskedAccumulate(Call& c) {
  if (c.self().numel() == 0) return c.input();
  return c.input().op("index_put", boundedIndices(c), c["values"].op("masked_fill.Scalar", ~c["mask"], 0),
                      /*accumulate=*/true);
}

constexpr OpDef kIndexing[] = {
    {.schema = "aten::index.Tensor", .decompose = index},
    {.schema = "aten::_unsafe_index.Tensor(Tensor self, Tensor?[] indices) -> Tensor",
     .decompose = sameAs<"index.Tensor">},
    {.schema = "aten::_unsafe_masked_index(Tensor self, Tensor mask, Tensor?[] indices, Scalar fill) -> Tensor",
     .decompose = maskedIndex},
    {.schema = "aten::index_select", .decompose = indexSelect},
    {.schema = "aten::gather", .decompose = gather},
    {.schema = "aten::take(Tensor self, Tensor index) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input().flatten().op("index.Tensor", Vals(c["index"])); }},
    {.schema = "aten::take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor", .decompose = takeAlongDim},

    {.schema = "aten::index_put", .decompose = indexPut},
    {.schema =
         "aten::_unsafe_index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
     .decompose = sameAs<"index_put">},
    {.schema = "aten::_unsafe_masked_index_put_accumulate(Tensor self, Tensor mask, Tensor?[] indices, Tensor values) "
               "-> Tensor",
     .decompose = maskedAccumulate},
    {.schema = "aten::put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor",
     .decompose = put},
    {.schema = "aten::index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor",
     .decompose = [](Call& c) -> Vals { return putSlices(c, c["source"], Write::Replace); }},
    {.schema = "aten::index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor",
     .decompose = [](Call& c) -> Vals { return putSlices(c, scaledBy(c, c["source"], "alpha"), Write::Accumulate); }},
    {.schema = "aten::index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor",
     .decompose = [](Call& c) -> Vals { return putSlices(c, c["value"], Write::Replace); }},
    {.schema = "aten::index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor",
     .decompose = [](Call& c) -> Vals { return putSlices(c, c["value"], Write::Replace); }},
    {.schema = "aten::index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool "
               "include_self=True) -> Tensor",
     .decompose = indexReduce},
    {.schema = "aten::scatter.src", .decompose = scatter},
    {.schema = "aten::scatter.value", .decompose = scatter},
    {.schema = "aten::scatter_add", .decompose = scatterAdd},
    {.schema = "ptec::scatter_reduce", .decompose = scatterReduceOnStock},
    {.schema = "aten::scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor",
     .traits = RoundsOnce,
     .decompose = scatterReduce},
    {.schema = "aten::scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor",
     .traits = RoundsOnce,
     .decompose = scatterReduce},
    {.schema = "aten::scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool "
               "include_self=True) -> Tensor",
     .traits = RoundsOnce,
     .decompose = scatterReduce},
    {.schema = "aten::masked_scatter", .decompose = maskedScatter},

    {.schema = "aten::argwhere(Tensor self) -> Tensor", .decompose = sameAs<"nonzero">},
    {.schema = "aten::nonzero_numpy(Tensor self) -> Tensor[]", .decompose = nonzeroColumns},
    {.schema = "aten::where(Tensor condition) -> Tensor[]", .decompose = nonzeroColumns},
    {.schema = "aten::nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor",
     .decompose = nonzeroStatic},
};

}  // namespace

std::span<const OpDef> indexOps() { return kIndexing; }

}  // namespace ptec
