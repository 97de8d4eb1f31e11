// NumPy's advanced indexing, with integer tensors and masks.
#include <numeric>

#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

bool isMask(DType dtype) { return dtype == DType::Bool || dtype == DType::U8; }

/// The broadcast indices' dims replace the indexed dims if those are neighbours, and otherwise come first.
struct IndexPlacement {
  explicit IndexPlacement(const Args& a) {
    int dim = 0, first = -1, end = 0;
    for (const Operand* index : a.operands("indices")) {
      bool isMasking = index && isMask(index->type.dtype);
      int covered = isMasking ? index->type.rank() : 1;
      check(covered > 0 && dim + covered <= a.self().rank(), "the indices do not fit the dims of {}", a.self());
      if (index) {
        if (!isMasking) checkIndexType(index->type);
        for (int d = 0; d < covered; ++d) {
          if (isMasking) sameSize(index->type.size(d), a.self().size(dim + d), "the sizes of mask and tensor");
          indexed.set(dim + d);
        }
        byFirstDim[dim] = index;
        hasMask |= isMasking;
        if (first < 0) first = dim;
        end = dim + covered;
      }
      dim += covered;
    }
    check(first >= 0, "indexing needs at least one index");
    insertAt = std::cmp_equal(indexed.count(), end - first) ? first : 0;
  }

  std::array<const Operand*, kMaxRank> byFirstDim{};
  DimSet indexed;
  int insertAt = 0;
  bool hasMask = false;
};

Types inferIndex(const Args& a) {
  IndexPlacement placement(a);
  Shape picked, shape;
  for (const Operand* index : a.operands("indices")) {
    if (!index) continue;
    const Type& type = index->type;
    picked = broadcast(picked, isMask(type.dtype) ? Shape{Sym::unknown({0, type.numel().upperBound()})} : type.shape);
  }
  for (int d = 0; d < a.self().rank(); ++d) {
    if (!placement.indexed[d]) shape.push_back(a.self().shape[d]);
  }
  shape.insert(shape.begin() + placement.insertAt, picked.begin(), picked.end());
  return {a.self().with(shape)};
}

/// The shape of `self[indices]`, and the runs of consecutive elements of `self` that make it up.
class IndexedRuns {
 public:
  explicit IndexedRuns(const Kernel& k) : placement(k) {
    const Tensor& self = k.input();
    Tensor picks;
    for (int d = 0; d < self.rank(); ++d) {
      if (!placement.byFirstDim[d]) continue;
      Tensor offsets = offsetsOf(k, Kernel::tensorOf(placement.byFirstDim[d]), d);
      picks = picks.data ? sumOf(k, picks, offsets) : offsets;
    }
    picks_ = picks.as<int64_t>();

    Dims strides = contiguousStrides(self.sizes);
    for (int d = 0; d < self.rank(); ++d) {
      if (d == placement.insertAt) {
        pickAxis_ = sizes_.size();
        addAxis(picks.numel(), 0);
        for (int64_t size : picks.sizes) shape.push_back(size);
      }
      if (placement.indexed[d]) continue;
      shape.push_back(self.sizes[d]);
      if ((placement.indexed >> d).any()) {
        addAxis(self.sizes[d], strides[d]);
      } else {
        length *= self.sizes[d];
      }
    }
  }

  /// Calls `visit(runs in self, offset in the result)` for each line along the last axis, in the result's order.
  void forEach(const Kernel& k, FunctionRef<void(const ElementRuns&, int64_t)> visit) const {
    if (shape.product() == 0) return;
    Dims outer = sizes_;
    outer.pop_back();
    bool endsInPicks = pickAxis_ == outer.size();
    ElementRuns runs{.positions = {picks_, static_cast<size_t>(sizes_.back())}, .stride = 1, .length = length};
    if (!endsInPicks) {
      std::span positions(k.scratch<int64_t>(sizes_.back()), sizes_.back());
      std::iota(positions.begin(), positions.end(), 0);
      runs.positions = positions;
      runs.stride = strides_.back();
    }
    Dims position = Dims::filled(outer.size(), 0);
    int64_t next = 0;
    do {
      runs.base = endsInPicks ? 0 : picks_[position[pickAxis_]];
      for (int d = 0; d < outer.size(); ++d) runs.base += position[d] * strides_[d];
      visit(runs, next);
      next += sizes_.back() * length;
    } while (advance(position, outer));
  }

  IndexPlacement placement;
  Dims shape;
  int64_t length = 1;

 private:
  /// What one index adds to the offset of each pick.
  static Tensor offsetsOf(const Kernel& k, const Tensor& index, int dim) {
    const Dims& sizes = k.input().sizes;
    const auto* values = elements<int64_t>(k, index);
    auto* offsets = k.scratch<int64_t>(index.numel());
    bool isMasking = isMask(index.dtype);
    int64_t count = 0;
    int64_t size = sizes[dim];
    int64_t stride = sizes.product(dim + (isMasking ? index.rank() : 1), sizes.size());
    for (int64_t i = 0, total = index.numel(); i < total; ++i) {
      if (!isMasking) {
        bool countsFromEnd = values[i] < 0 && values[i] >= -size;
        offsets[i] = checkedIndex(countsFromEnd ? values[i] + size : values[i], size) * stride;
      } else if (values[i] != 0) {
        offsets[count++] = i * stride;
      }
    }
    return {DType::I64, isMasking ? Dims{count} : index.sizes, offsets};
  }

  /// Broadcasts both, and adds them.
  static Tensor sumOf(const Kernel& k, const Tensor& a, const Tensor& b) {
    Dims sizes = Dims::filled(std::max(a.rank(), b.rank()), 1);
    for (int d = -sizes.size(); d < 0; ++d) {
      int64_t left = -d > a.rank() ? 1 : a.size(d);
      int64_t right = -d > b.rank() ? 1 : b.size(d);
      check(left == right || left == 1 || right == 1, "indices of shapes {} and {} do not broadcast", a.sizes, b.sizes);
      sizes[sizes.size() + d] = left == 1 ? right : left;
    }
    Tensor sum{DType::I64, sizes, k.scratch<int64_t>(sizes.product())};
    copyInto(k, a, sum);
    const auto* addends = spreadTo(k, b, DType::I64, sizes).as<int64_t>();
    std::span totals(sum.as<int64_t>(), sum.numel());
    for (int64_t& total : totals) total += *addends++;
    return sum;
  }

  void addAxis(int64_t size, int64_t stride) {
    sizes_.push_back(size);
    strides_.push_back(stride);
  }

  Dims sizes_, strides_;
  int pickAxis_ = 0;
  const int64_t* picks_;
};

void index(Kernel& k) {
  IndexedRuns runs(k);
  k.resizeOut(0, runs.shape);
  runs.forEach(k, [&](const ElementRuns& line, int64_t to) { readRuns(k.input(), line, k.out().at(to)); });
}

Types inferIndexPut(const Args& a) {
  checkBroadcastsTo(a.type("values").shape, inferIndex(a)[0].shape);
  return likeSelf(a);
}

void indexPut(Kernel& k) {
  IndexedRuns runs(k);
  if (runs.placement.hasMask) checkBroadcastsTo(k.type("values").shape, toShape(runs.shape));
  const Tensor& out = k.out();
  Tensor values = spreadTo(k, k["values"], out.dtype, runs.shape);
  if (!k.flag("accumulate")) {
    if (k.input().data != out.data) copyInto(k, k.input(), out);
    return runs.forEach(k, [&](const ElementRuns& line, int64_t from) { writeRuns(values.at(from), line, out); });
  }
  withComputeType<Numbers>(out.dtype, [&]<class T>(T) {
    Result<T> sums(k);
    copyInto(k, k.input(), {dtypeOf<T>(), out.sizes, sums.data()});
    const T* addends = elements<T>(k, values);
    runs.forEach(k, [&](const ElementRuns& line, int64_t from) {
      vectorized([line, x = addends + from, y = sums.data() + line.base] {
        const T* next = x;
        for (int64_t position : line.positions) {
          for (int64_t i = 0; i < line.length; ++i) y[position * line.stride + i] += *next++;
        }
      });
    });
  });
}

constexpr OpDef kAdvancedIndexing[] = {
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
};

}  // namespace

std::span<const OpDef> advancedIndexKernels() { return kAdvancedIndexing; }

}  // namespace ptec
