// Looking numbers up among others.
#include "ops/kernels/families.h"
#include "ops/kernels/sort_keys.h"

namespace ptec {
namespace {

/// The first of `size` positions that is not `isBefore`. It probes as PyTorch does, so the two agree even if NaNs
/// spoil the order.
template <class IsBefore>
int64_t bisect(int64_t size, IsBefore isBefore) {
  int64_t first = 0;
  while (size > 0) {
    int64_t half = size / 2;
    // Arithmetic in place of a branch, which would be mispredicted half the time.
    int64_t goesUp = isBefore(first + half) ? 1 : 0;
    first += (half + 1) & -goesUp;
    size = (size - goesUp) / 2;
  }
  return first;
}

void checkSameDType(const Type& a, const Type& b) { check(a.dtype == b.dtype, "{} and {} differ in dtype", a, b); }

Types inferSearch(const Args& a) {
  const Type &sequence = a.self(), &values = a.type("values");
  checkSameDType(sequence, values);
  bool fits = sequence.rank() == 1 || (sequence.rank() > 1 && sequence.rank() == values.rank());
  for (int d = 0; fits && d + 1 < sequence.rank(); ++d) fits = mayEqual(sequence.size(d), values.size(d));
  check(fits, "{} cannot be looked up in the sorted rows of {}", values, sequence);
  return {values.with(DType::I64)};
}

void searchSorted(Kernel& k) {
  int64_t count = k.out().numel();
  if (count == 0) return;
  int64_t size = k.input().size(-1);
  int64_t valuesPerRow = k.input().rank() == 1 ? count : k.out().size(-1);
  bool passesEquals = k.flag("right");
  withComputeType<Numbers>(k.input().dtype, [&]<class T>(T) {
    const T* sequences = elements<T>(k, k.input());
    const T* values = elements<T>(k, k["values"]);
    k.forRanges(count, /*cost=*/32, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* row = sequences + i / valuesPerRow * size;
        T value = values[i];
        k.out().as<int64_t>()[i] = passesEquals ? bisect(size, [=](int64_t at) { return !(row[at] > value); })
                                                : bisect(size, [=](int64_t at) { return !(row[at] >= value); });
      }
    });
  });
}

Types inferIsIn(const Args& a) {
  checkSameDType(a.self(), a.type("candidates"));
  return {a.self().with(DType::Bool)};
}

SortKeys keysOfAll(const Kernel& k, const Tensor& tensor) {
  return {k, {tensor.dtype, {tensor.numel()}, tensor.data}, 0};
}

void isIn(Kernel& k) {
  constexpr size_t kSearchesAbreast = 256;
  SortKeys known = keysOfAll(k, k["candidates"]), asked = keysOfAll(k, k.input());
  SortEntries sorted = scratchEntries(k, known.axis.size);
  known.read(0, 0, sorted);
  sortEntries(sorted, scratchEntries(k, known.axis.size));
  k.forRanges(asked.axis.size, /*cost=*/32, [&](int64_t begin, int64_t end) {
    std::array<SortEntry, kSearchesAbreast> room;
    for (int64_t first = begin; first < end; first += std::ssize(room)) {
      SortEntries batch = std::span(room).first(std::min<int64_t>(std::ssize(room), end - first));
      asked.read(0, first, batch);
      // The searches take each step together, so that they need not wait for memory one after another.
      std::array<int64_t, kSearchesAbreast> places{}, goesUp{};
      for (int64_t size = std::ssize(sorted); size > 1; size -= size / 2) {
        // In one loop, compilers would make this a branch, which is mispredicted half the time.
        for (size_t i = 0; i < batch.size(); ++i) goesUp[i] = sorted[places[i] + size / 2].key <= batch[i].key ? -1 : 0;
        for (size_t i = 0; i < batch.size(); ++i) places[i] += size / 2 & goesUp[i];
      }
      for (size_t i = 0; i < batch.size(); ++i) {
        bool isFound = !sorted.empty() && sorted[places[i]].key == batch[i].key;
        k.out().as<bool>()[batch[i].index] = isFound && !asked.isNaN(batch[i]);
      }
    }
  });
}

constexpr OpDef kSearches[] = {
    {.schema = "ptec::search_sorted(Tensor self, Tensor values, bool right) -> Tensor",
     .out = "ptec::search_sorted.out",
     .traits = HasStockForm,
     .infer = inferSearch,
     .kernel = searchSorted},
    {.schema = "ptec::is_in(Tensor self, Tensor candidates) -> Tensor",
     .out = "ptec::is_in.out",
     .traits = HasStockForm,
     .infer = inferIsIn,
     .kernel = isIn},
};

}  // namespace

std::span<const OpDef> searchKernels() { return kSearches; }

}  // namespace ptec
