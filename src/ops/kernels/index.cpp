// Operators that read or write at positions held in tensors. Every position is checked.
#include "ops/kernel.h"
#include "ops/kernels/families.h"

namespace ptec {
namespace {

void checkIndexType(const Type& index) {
  check(index.dtype == DType::I64 || index.dtype == DType::I32, "indices must be int64 or int32, not {}", index);
}

int64_t checkedIndex(int64_t index, int64_t size) {
  require(index >= 0 && index < size, Code::Execution, "index {} is out of range for a dim of size {}", index, size);
  return index;
}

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
  for (int d = 0, dim = a.dim(); d < self.rank(); ++d) {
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
  int64_t size = self.size(dim), step = std::exchange(strides[dim], 0);
  do {
    int64_t offset = checkedIndex(*picks++, size) * step, otherOffset = 0;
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

/// Advanced indexing with integer tensors. The broadcast indices' dims replace the indexed dims if those are
/// neighbours, and otherwise come first.
struct IndexLayout {
  explicit IndexLayout(const Args& a) {
    const Operands& indices = a.operands("indices");
    check(std::ssize(indices) <= a.self().rank(), "{} indices are too many for {}", indices.size(), a.self());
    int first = -1, last = -1;
    for (int d = 0; d < std::ssize(indices); ++d) {
      if (!indices[d]) continue;
      checkIndexType(indices[d]->type);
      indexed.set(d);
      last = d;
      if (first < 0) first = d;
    }
    check(first >= 0, "indexing needs at least one index");
    insertAt = std::cmp_equal(indexed.count(), last - first + 1) ? first : 0;
  }

  DimSet indexed;
  int insertAt = 0;
};

Types inferIndex(const Args& a) {
  IndexLayout layout(a);
  Shape picked, shape;
  for (const Operand* index : a.operands("indices")) {
    if (index) picked = broadcast(picked, index->type.shape);
  }
  for (int d = 0; d < a.self().rank(); ++d) {
    if (!layout.indexed[d]) shape.push_back(a.self().shape[d]);
  }
  shape.insert(shape.begin() + layout.insertAt, picked.begin(), picked.end());
  return {a.self().with(shape)};
}

/// The shape of `self[indices]`, and the runs of consecutive elements of `self` that make it up.
class IndexedRuns {
 public:
  explicit IndexedRuns(const Kernel& k) {
    IndexLayout layout(k);
    const Tensor& self = k.input();
    Dims strides = contiguousStrides(self.sizes), picked = pickedShape(k);
    pickCount_ = picked.product();
    picks_ = k.scratch<int64_t>(pickCount_);
    std::fill_n(picks_, pickCount_, 0);
    Tensor spread{DType::I64, picked, k.scratch<int64_t>(pickCount_)};
    for (int d = 0; d < self.rank(); ++d) {
      if (d == layout.insertAt) {
        pickAxis_ = sizes_.size();
        addAxis(pickCount_, 0);
        for (int64_t size : picked) shape.push_back(size);
      }
      if (layout.indexed[d]) {
        copyInto(k, Kernel::tensorOf(k.operands("indices")[d]), spread);
        for (int64_t i = 0; i < pickCount_; ++i) {
          int64_t index = spread.as<int64_t>()[i], size = self.sizes[d];
          picks_[i] += checkedIndex(index < 0 && index >= -size ? index + size : index, size) * strides[d];
        }
        continue;
      }
      shape.push_back(self.sizes[d]);
      if ((layout.indexed >> d).any()) {
        addAxis(self.sizes[d], strides[d]);
      } else {
        length *= self.sizes[d];
      }
    }
  }

  /// Calls `visit(offset in self, offset in the result)` for each run, in the result's order.
  void forEach(FunctionRef<void(int64_t, int64_t)> visit) const {
    if (shape.product() == 0) return;
    Dims position = Dims::filled(sizes_.size(), 0);
    int64_t next = 0;
    do {
      int64_t offset = picks_[position[pickAxis_]];
      for (int d = 0; d < sizes_.size(); ++d) offset += position[d] * strides_[d];
      visit(offset, std::exchange(next, next + length));
    } while (advance(position, sizes_));
  }

  Dims shape;
  int64_t length = 1;

 private:
  static Dims pickedShape(const Kernel& k) {
    int rank = 0;
    for (const Operand* index : k.operands("indices")) rank = std::max(rank, index ? index->type.rank() : 0);
    Dims picked = Dims::filled(rank, 1);
    for (const Operand* index : k.operands("indices")) {
      if (!index) continue;
      const Dims& sizes = Kernel::tensorOf(index).sizes;
      for (int d = 0; d < sizes.size(); ++d) {
        if (sizes[d] != 1) picked[rank - sizes.size() + d] = sizes[d];
      }
    }
    return picked;
  }

  void addAxis(int64_t size, int64_t stride) {
    sizes_.push_back(size);
    strides_.push_back(stride);
  }

  Dims sizes_, strides_;
  int pickAxis_ = 0;
  int64_t pickCount_;
  int64_t* picks_;
};

void index(Kernel& k) {
  IndexedRuns runs(k);
  const Tensor &self = k.input(), &out = k.out();
  size_t bytes = runs.length * elementSize(self.dtype);
  runs.forEach([&](int64_t from, int64_t to) { std::memcpy(out.at(to), self.at(from), bytes); });
}

Types inferIndexPut(const Args& a) {
  checkBroadcastsTo(a.type("values").shape, inferIndex(a)[0].shape);
  return likeSelf(a);
}

void indexPut(Kernel& k) {
  IndexedRuns runs(k);
  const Tensor& out = k.out();
  Tensor values{out.dtype, runs.shape, k.scratch<uint8_t>(static_cast<int64_t>(byteCount(out.dtype, runs.shape)))};
  copyInto(k, k["values"], values);
  if (!k.flag("accumulate")) {
    if (k.input().data != out.data) copyInto(k, k.input(), out);
    size_t bytes = runs.length * elementSize(out.dtype);
    return runs.forEach([&](int64_t to, int64_t from) { std::memcpy(out.at(to), values.at(from), bytes); });
  }
  withComputeType<Numbers>(out.dtype, [&]<class T>(T) {
    Result<T> sums(k);
    copyInto(k, k.input(), {dtypeOf<T>(), out.sizes, sums.data()});
    const T* addends = elements<T>(k, values);
    runs.forEach([&](int64_t to, int64_t from) {
      for (int64_t i = 0; i < runs.length; ++i) sums.data()[to + i] += addends[from + i];
    });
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
    {.schema = "aten::index.Tensor(Tensor self, Tensor?[] indices) -> Tensor",
     .out = "index.Tensor_out",
     .traits = Moves,
     .infer = inferIndex,
     .kernel = index},
    {.schema = "aten::index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
     .out = "index_put.out",
     .traits = Moves,
     .infer = inferIndexPut,
     .kernel = indexPut},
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
