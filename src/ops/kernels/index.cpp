// Operators that read or write along one dim, at positions held in a tensor.
#include <functional>
#include <utility>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"
#include "ops/kernels/words.h"

namespace ptec {
namespace {

void selectRows(const Kernel& k, const Tensor& table, int dim, const Tensor& index) {
  Axis axis(table, dim);
  std::span rows(elements<int64_t>(k, index), index.numel());
  if (axis.outer == 0) return;
  checkIndices(rows, axis.size);
  for (int64_t outer = 0; outer < axis.outer; ++outer) {
    ElementRuns runs{outer * axis.size * axis.inner, rows, axis.inner, axis.inner};
    readRuns(table, runs, k.out().at(outer * std::ssize(rows) * axis.inner));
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

/// Elements of `other` that lie in one line, and the elements of `self` that the index pairs them with.
struct IndexedLine {
  /// Calls `visit(offset in self, offset in other)` for each.
  template <class Visit>
  [[gnu::always_inline]] void forEach(Visit visit) const {
    // A whole slice at one position vectorizes.
    if (indexStride == 0 && selfStride == 1 && otherStride == 1) {
      int64_t first = self + checkedIndex(*picks, size) * step;
      for (int64_t i = 0; i < length; ++i) visit(first + i, other + i);
      return;
    }
    for (int64_t i = 0; i < length; ++i)
      visit(self + i * selfStride + checkedIndex(picks[i * indexStride], size) * step, other + i * otherStride);
  }

  int64_t length;
  /// The size and the stride of the dim of `self` along which the index gives the position.
  int64_t size, step;
  int64_t selfStride, otherStride, indexStride;
  int64_t self = 0, other = 0;
  const int64_t* picks = nullptr;
};

/// Goes in order through a box of `sizes` in `other`, to which the argument `index` is broadcast.
void forEachIndexedLine(const Kernel& k, const Tensor& other, Dims sizes, FunctionRef<void(IndexedLine)> visit) {
  const Tensor &self = k.input(), &index = k["index"];
  if (sizes.product() == 0) return;
  // A rank-0 tensor has no strides, which read as 0.
  Dims strides = contiguousStrides(self.sizes), otherStrides = contiguousStrides(other.sizes);
  Dims indexStrides = broadcastStrides(index.sizes, index.rank());
  int64_t step = std::exchange(strides[k.dim()], 0);
  while (!sizes.empty() && sizes.back() == 1) sizes.pop_back();
  if (sizes.empty()) sizes = {1};
  int last = sizes.size() - 1;
  const IndexedLine first{.length = sizes[last],
                          .size = self.size(k.dim()),
                          .step = step,
                          .selfStride = strides[last],
                          .otherStride = otherStrides[last],
                          .indexStride = indexStrides[last],
                          .picks = elements<int64_t>(k, index)};
  sizes.pop_back();
  Dims position = Dims::filled(last, 0);
  do {
    IndexedLine line = first;
    for (int d = 0; d < last; ++d) {
      line.self += position[d] * strides[d];
      line.other += position[d] * otherStrides[d];
      line.picks += position[d] * indexStrides[d];
    }
    visit(line);
  } while (advance(position, sizes));
}

void gather(Kernel& k) {
  withWordOf(k.out().dtype, [&]<class Word>(Word) {
    forEachIndexedLine(k, k.out(), k.out().sizes, [&](IndexedLine line) {
      line.forEach([x = k.input().as<Word>(), y = k.out().as<Word>()](int64_t from, int64_t to) { y[to] = x[from]; });
    });
  });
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

/// Writes elements of `source` to `out`, for a box of `sizes`.
void overwriteIndexed(const Kernel& k, const Tensor& source, const Dims& sizes, const Tensor& out) {
  withWordOf(out.dtype, [&]<class Word>(Word) {
    forEachIndexedLine(k, source, sizes, [&](IndexedLine line) {
      line.forEach([x = source.as<Word>(), y = out.as<Word>()](int64_t to, int64_t from) { y[to] = x[from]; });
    });
  });
}

void scatter(Kernel& k) {
  copyInto(k, k.input(), k.out());
  overwriteIndexed(k, k.converted(k.tensorOrNumber(k.all()[3]), k.out().dtype), k["index"].sizes, k.out());
}

/// Combines elements of the argument `src` with those of `self`. Without `include_self`, they start from `neutral`.
template <class T, class Combine>
void combineIndexed(const Kernel& k, const Dims& sizes, T neutral, Combine combine) {
  Result<T> result(k);
  Tensor totals{dtypeOf<T>(), k.out().sizes, result.data()};
  copyInto(k, k.input(), totals);
  if (k.has("include_self") && !k.flag("include_self"))
    overwriteIndexed(k, {dtypeOf<T>(), {}, &neutral}, sizes, totals);
  const T* x = elements<T>(k, k["src"]);
  forEachIndexedLine(k, k["src"], sizes, [&](IndexedLine line) {
    vectorized(
        [=, y = totals.as<T>()] { line.forEach([=](int64_t to, int64_t from) { y[to] = combine(y[to], x[from]); }); });
  });
}

void scatterAdd(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) { combineIndexed<T>(k, k["index"].sizes, 0, std::plus()); });
}

Types inferScatterReduce(const Args& a) {
  const Type &self = a.self(), &index = a.type("index"), &source = a.type("src");
  std::string_view how = a.string("reduce");
  check(how == "sum" || how == "prod" || how == "amax" || how == "amin", "{} is not a reduction", how);
  checkIndexType(index);
  checkRank(index, self.rank(), "a scatter's index");
  checkRank(source, self.rank(), "a scatter's source");
  checkBroadcastsTo(index.shape, source.shape);
  int dim = a.dim();
  for (int d = 0; d < self.rank(); ++d)
    check(d == dim || mayBeAtMost(source.size(d), self.size(d)), "the source {} is larger than {}", source, self);
  return likeSelf(a);
}

void scatterReduce(Kernel& k) {
  std::string_view how = k.string("reduce");
  const Dims& sizes = k["src"].sizes;
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    if (how == "sum") return combineIndexed<T>(k, sizes, 0, std::plus());
    if (how == "prod") return combineIndexed<T>(k, sizes, 1, std::multiplies());
    if (how == "amax") return combineIndexed<T>(k, sizes, kLowest<T>, kMaximum);
    combineIndexed<T>(k, sizes, kHighest<T>, kMinimum);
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
    // Unlike in PyTorch's, the index is broadcast to the source, so that whole slices can share a position.
    {.schema = "ptec::scatter_reduce(Tensor self, int dim, Tensor index, Tensor src, str reduce, bool include_self) -> "
               "Tensor",
     .out = "ptec::scatter_reduce.out",
     .traits = HasStockForm,
     .infer = inferScatterReduce,
     .kernel = scatterReduce},
};

}  // namespace

std::span<const OpDef> indexKernels() { return kIndexing; }

}  // namespace ptec
