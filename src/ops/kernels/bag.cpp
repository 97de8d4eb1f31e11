// Embedding bags, which pool the rows of a table without copying them out first.
#include "ops/bag_modes.h"
#include "ops/kernels/families.h"
#include "ops/kernels/positions.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

Types inferBags(const Args& a) {
  checkFloat(a.self());
  checkRank(a.self(), 2, "an embedding table");
  for (std::string_view name : {"indices", "offsets"}) {
    checkIndexType(a.type(name));
    checkRank(a.type(name), 1, format("a bag's {}", name));
  }
  checkOptional(a, "per_sample_weights", a.type("indices").with(a.self().dtype));
  check(a.integer("mode") >= BagSum && a.integer("mode") <= BagMax, "a bag has no mode {}", a.integer("mode"));
  Sym bags = a.type("offsets").size(0) - (a.flag("include_last_offset") ? 1 : 0);
  check(mayBeAtMost(0, bags), "include_last_offset needs at least one offset");
  return {a.self().with({bags, a.self().size(1)})};
}

template <class T>
struct BagPooler {
  /// Pools the rows that the indices from `begin` to `end` name.
  [[gnu::always_inline]] void pool(int64_t begin, int64_t end, T* y) const {
    std::fill_n(y, width, 0);
    int64_t count = 0;
    for (int64_t i = begin; i < end; ++i) {
      if (indices[i] == padding) continue;
      const T* row = table + indices[i] * width;
      T weight = weights ? weights[i] : 1;
      if (mode == BagMax && count > 0) {
        for (int64_t c = 0; c < width; ++c) y[c] = row[c] > y[c] ? row[c] : y[c];
      } else {
        for (int64_t c = 0; c < width; ++c) y[c] += weight * row[c];
      }
      ++count;
    }
    if (mode != BagMean || count == 0) return;
    for (int64_t c = 0; c < width; ++c) y[c] /= static_cast<T>(count);
  }

  const T *table, *weights;
  const int64_t* indices;
  int64_t width, padding, mode;
};

void poolBags(Kernel& k) {
  std::span indices(elements<int64_t>(k, k["indices"]), k["indices"].numel());
  std::span offsets(elements<int64_t>(k, k["offsets"]), k["offsets"].numel());
  int64_t rows = k.input().size(0), width = k.input().size(1), bags = k.out().size(0);
  checkIndices(indices, rows);
  bool areInRange = offsets.empty() || (offsets.front() >= 0 && offsets.back() <= std::ssize(indices));
  require(areInRange && std::ranges::is_sorted(offsets), Code::Execution,
          "the offsets of bags must not fall, and must lie between 0 and the number of indices, {}", indices.size());
  if (bags == 0) return;
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    BagPooler<T> pooler{.table = elements<T>(k, k.input()),
                        .weights = elements<T>(k, k["per_sample_weights"]),
                        .indices = indices.data(),
                        .width = width,
                        .padding = k.integer("padding_idx"),
                        .mode = k.integer("mode")};
    k.forRanges(bags, std::ssize(indices) / bags * width, [&](int64_t first, int64_t last) {
      for (int64_t bag = first; bag < last; ++bag) {
        int64_t end = bag + 1 < std::ssize(offsets) ? offsets[bag + 1] : std::ssize(indices);
        vectorized([=, y = k.out().as<T>() + bag * width] { pooler.pool(offsets[bag], end, y); });
      }
    });
  });
}

constexpr OpDef kBags[] = {
    {.schema = "ptec::embedding_bag(Tensor weight, Tensor indices, Tensor offsets, int mode, Tensor? "
               "per_sample_weights, bool include_last_offset, SymInt padding_idx) -> Tensor",
     .out = "ptec::embedding_bag.out",
     .traits = HasStockForm,
     .infer = inferBags,
     .kernel = poolBags},
};

}  // namespace

std::span<const OpDef> bagKernels() { return kBags; }

}  // namespace ptec
