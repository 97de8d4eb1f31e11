// Sorting, and picking elements by their rank. Equal values keep their order.
#include <functional>
#include "ops/kernels/families.h"
#include "ops/kernels/sort_keys.h"
#include "ops/kernels/words.h"

namespace ptec {
namespace {

/// Writes the values and the indices of `entries` to one lane of the two results.
void writeEntries(const Kernel& k, const Axis& from, int64_t lane, std::span<const SortEntry> entries) {
  Axis to = from;
  to.size = std::ssize(entries);
  withWordOf(k.out().dtype, [&]<class Word>(Word) {
    const Word* input = k.input().as<Word>() + from.start(lane);
    Word* values = k.out().as<Word>() + to.start(lane);
    int64_t* indices = k.out(1).as<int64_t>() + to.start(lane);
    for (int64_t i = 0; i < to.size; ++i) {
      values[i * to.inner] = input[entries[i].index * to.inner];
      indices[i * to.inner] = entries[i].index;
    }
  });
}

/// Gives as many of each lane's first entries as the results hold. Entries are gathered until there are twice as many,
/// and then cut back, after which most of the others fail one comparison.
void writeFirstInOrder(const Kernel& k, SortOrder order) {
  constexpr int64_t kBatch = 32;
  if (k.out().numel() == 0) return;
  SortKeys keys(k, k.input(), k.dim(), order);
  int64_t size = keys.axis.size, wanted = k.out().size(k.dim());
  SortEntries entries = scratchEntries(k, std::min(size, 2 * wanted + kBatch));
  SortEntries spare = scratchEntries(k, std::ssize(entries));
  for (int64_t lane = 0; lane < keys.axis.lanes(); ++lane) {
    int64_t count = 0, limit = INT64_MAX;
    for (int64_t first = 0; first < size; first += kBatch) {
      SortEntries batch = entries.subspan(count, std::min(kBatch, size - first));
      keys.read(lane, first, batch);
      for (SortEntry entry : batch) {
        if (entry.key <= limit) entries[count++] = entry;
      }
      if (count < 2 * wanted && first + kBatch < size) continue;
      sortEntries(entries.first(count), spare);
      count = wanted;
      limit = entries[wanted - 1].key;
    }
    writeEntries(k, keys.axis, lane, entries.first(wanted));
  }
}

Types inferSort(const Args& a) {
  a.dim();  // Refuses a dim that is out of range.
  return {a.self().with(a.self().dtype), a.self().with(DType::I64)};
}

void sort(Kernel& k) { writeFirstInOrder(k, k.flag("descending") ? SortOrder::Descending : SortOrder::Ascending); }

Types inferTopk(const Args& a) {
  Shape shape = a.self().shape;
  check(mayBeAtMost(0, a.sym("k")) && mayBeAtMost(a.sym("k"), a.self().size(a.dim())), "{} has no top {} along dim {}",
        a.self(), a.sym("k"), a.dim());
  if (!shape.empty()) shape[a.dim()] = a.sym("k");
  return {a.self().with(shape), {DType::I64, shape}};
}

void topk(Kernel& k) { writeFirstInOrder(k, k.flag("largest") ? SortOrder::Descending : SortOrder::Ascending); }

Types inferRanked(const Args& a) {
  Sym rank = a.has("k") ? a.sym("k") : 1;
  check(mayBeAtMost(1, rank) && mayBeAtMost(rank, a.self().size(a.dim())), "{} has no element number {} along dim {}",
        a.self(), rank, a.dim());
  return {a.self().with(reducedShape(a)), {DType::I64, reducedShape(a)}};
}

/// Gives the entry of each lane that `choose` picks.
void writeChosen(const Kernel& k, FunctionRef<SortEntry(const SortKeys&, SortEntries)> choose) {
  if (k.out().numel() == 0) return;
  SortKeys keys(k, k.input(), k.dim());
  SortEntries entries = scratchEntries(k, keys.axis.size);
  for (int64_t lane = 0; lane < keys.axis.lanes(); ++lane) {
    keys.read(lane, 0, entries);
    writeEntries(k, keys.axis, lane, std::array{choose(keys, entries)});
  }
}

void kthValue(Kernel& k) {
  int64_t rank = k.integer("k") - 1;
  writeChosen(k, [&](const SortKeys& /*keys*/, SortEntries entries) { return selectEntry(entries, rank); });
}

/// The first NaN, or else the lower of the two middle values.
SortEntry medianEntry(const SortKeys& keys, SortEntries entries) {
  auto nan = std::ranges::find_if(entries, [&](const SortEntry& entry) { return keys.isNaN(entry); });
  return nan != entries.end() ? *nan : selectEntry(entries, (std::ssize(entries) - 1) / 2);
}

SortEntry medianOfNumbers(const SortKeys& keys, SortEntries entries) {
  int64_t numbers = std::ranges::count_if(entries, [&](const SortEntry& entry) { return !keys.isNaN(entry); });
  return selectEntry(entries, std::max<int64_t>(numbers - 1, 0) / 2);
}

/// The last entry of the first of the longest runs. No NaN equals another.
void mode(Kernel& k) {
  SortEntries spare = scratchEntries(k, std::min(k.input().size(k.dim()), k.input().numel()));
  writeChosen(k, [&](const SortKeys& keys, SortEntries entries) {
    sortEntries(entries, spare);
    size_t best = 0, longest = 1, length = 1;
    for (size_t i = 1; i < entries.size() && !keys.isNaN(entries[i]); ++i) {
      length = entries[i].key == entries[i - 1].key ? length + 1 : 1;
      if (length <= longest) continue;
      longest = length;
      best = i;
    }
    return entries[best];
  });
}

constexpr OpDef kSorts[] = {
    {.schema = "aten::topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor, Tensor)",
     .out = "topk.values",
     .infer = inferTopk,
     .kernel = topk},
    {.schema = "aten::sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor, Tensor)",
     .out = "sort.values",
     .traits = Moves | HasStockForm,
     .infer = inferSort,
     .kernel = sort},
    {.schema = "aten::kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "kthvalue.values",
     .traits = Moves | HasStockForm,
     .infer = inferRanked,
     .kernel = kthValue},
    {.schema = "aten::median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "median.dim_values",
     .traits = Moves | HasStockForm,
     .infer = inferRanked,
     .kernel = [](Kernel& k) { writeChosen(k, std::ref(medianEntry)); }},
    {.schema = "aten::nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "nanmedian.dim_values",
     .traits = Moves | HasStockForm,
     .infer = inferRanked,
     .kernel = [](Kernel& k) { writeChosen(k, std::ref(medianOfNumbers)); }},
    {.schema = "aten::mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor, Tensor)",
     .out = "mode.values",
     .traits = Moves | HasStockForm,
     .infer = inferRanked,
     .kernel = mode},
};

}  // namespace

std::span<const OpDef> sortKernels() { return kSorts; }

}  // namespace ptec
