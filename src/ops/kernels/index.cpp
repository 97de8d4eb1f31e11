// Operators that read or write along one dim, at positions held in a tensor.
#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"

namespace ptec {
namespace {

void selectRows(const Kernel& k, const Tensor& table, int dim, const Tensor& index) {
  Axis axis(table, dim);
  size_t rowBytes = axis.inner * elementSize(table.dtype);
  std::span rows(elements<int64_t>(k, index), index.numel());
  auto* out = k.out().as<uint8_t>();
  for (int64_t outer = 0; outer < axis.outer; ++outer) {
    for (int64_t row : rows) {
      std::memcpy(out, table.at((outer * axis.size + checkedIndex(row, axis.size)) * axis.inner), rowBytes);
      out += rowBytes;
    }
  }
}

Types inferEmbedding(const Args& a) {
  checkRank(a.self(), 2, "an embedding table");
  checkIndexType(a.type("indices"));
  Shape shape = a.type("indices").shape;
  shape.push_back(a.self().size(1));
  return {a.self().with(shape)};
}

Types inferIndexSelect(const Args& a) {
  const Type& index = a.type("index");
  checkIndexType(index);
  check(index.rank() <= 1, "index_select's index must be a vector, not {}", index);
  Shape shape = a.self().shape;
  int dim = a.dim();
  if (shape.empty()) {
    sameSize(index.numel(), 1, "the sizes of the index and a rank-0 tensor");
  } else {
    shape[dim] = index.numel();
  }
  return {a.self().with(shape)};
}

Types inferGather(const Args& a) {
  const Type &self = a.self(), &index = a.type("index");
  checkIndexType(index);
  if (index.numel() == 0) return {self.with(index.shape)};
  check(std::max(self.rank(), 1) == std::max(index.rank(), 1), "the index {} must have as many dims as {}", index,
        self);
  int dim = a.dim();
  for (int d = 0; d < self.rank(); ++d) {
    check(d == dim || mayBeAtMost(index.size(d), self.size(d)), "the index {} is larger than {}", index, self);
  }
  return {self.with(index.shape)};
}

/// Calls `visit(offset in self, offset in other)` for each element of the argument `index`, in order.
void forEachIndexed(const Kernel& k, const Tensor& other, FunctionRef<void(int64_t, int64_t)> visit) {
  const Tensor &self = k.input(), &index = k["index"];
  if (index.numel() == 0) return;
  // A rank-0 tensor has no strides, which read as 0.
  Dims position = Dims::filled(index.rank(), 0);
  Dims strides = contiguousStrides(self.sizes), otherStrides = contiguousStrides(other.sizes);
  const auto* picks = elements<int64_t>(k, index);
  int dim = k.dim();
  int64_t size = self.size(dim);
  // Along `dim` the index gives the position.
  int64_t step = strides[dim];
  strides[dim] = 0;
  do {
    int64_t offset = checkedIndex(*picks++, size) * step;
    int64_t otherOffset = 0;
    for (int d = 0; d < position.size(); ++d) {
      offset += position[d] * strides[d];
      otherOffset += position[d] * otherStrides[d];
    }
    visit(offset, otherOffset);
  } while (advance(position, index.sizes));
}

void gather(Kernel& k) {
  const Tensor &self = k.input(), &out = k.out();
  size_t width = elementSize(self.dtype);
  forEachIndexed(k, out, [&](int64_t from, int64_t to) { std::memcpy(out.at(to), self.at(from), width); });
}

Types inferScatter(const Args& a) {
  const Type index = inferGather(a)[0];
  if (a.has("value")) checkRank(a.arg("value").type(), 0, "the value");
  if (a.has("value") || index.numel() == 0) return likeSelf(a);
  const Type& source = a.type("src");
  bool fits = std::max(source.rank(), 1) == std::max(index.rank(), 1);
  for (int d = 0; fits && d < index.rank(); ++d) fits = mayBeAtMost(index.size(d), source.size(d));
  check(fits && mayBeAtMost(1, source.numel()), "the source {} does not cover an index of shape {}", source,
        index.shape);
  return likeSelf(a);
}

void scatter(Kernel& k) {
  const Tensor& out = k.out();
  Tensor source = k.converted(k.tensorOrNumber(k.all()[3]), out.dtype);
  size_t width = elementSize(out.dtype);
  copyInto(k, k.input(), out);
  forEachIndexed(k, source, [&](int64_t to, int64_t from) { std::memcpy(out.at(to), source.at(from), width); });
}

void scatterAdd(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Result<T> sums(k);
    copyInto(k, k.input(), {dtypeOf<T>(), k.out().sizes, sums.data()});
    const T* addends = elements<T>(k, k["src"]);
    forEachIndexed(k, k["src"], [&](int64_t to, int64_t from) { sums.data()[to] += addends[from]; });
  });
}

constexpr OpDef kIndexing[] = {
    {.schema = "aten::embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, "
               "bool sparse=False) -> Tensor",
     .out = "embedding.out",
     .traits = Moves,
     .infer = inferEmbedding,
     .kernel = [](Kernel& k) { selectRows(k, k["weight"], 0, k["indices"]); }},
    {.schema = "aten::index_select(Tensor self, int dim, Tensor index) -> Tensor",
     .out = "index_select.out",
     .traits = Moves,
     .infer = inferIndexSelect,
     .kernel = [](Kernel& k) { selectRows(k, k.input(), k.dim(), k["index"]); }},
    {.schema = "aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
     .out = "gather.out",
     .traits = Moves,
     .infer = inferGather,
     .kernel = gather},
    {.schema = "aten::scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
     .out = "scatter.src_out",
     .traits = Moves,
     .infer = inferScatter,
     .kernel = scatter},
    {.schema = "aten::scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor",
     .out = "scatter.value_out",
     .traits = Moves,
     .infer = inferScatter,
     .kernel = scatter},
    {.schema = "aten::scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
     .out = "scatter_add.out",
     .infer = inferScatter,
     .kernel = scatterAdd},
};

}  // namespace

std::span<const OpDef> indexKernels() { return kIndexing; }

}  // namespace ptec
