#include "ops/kernels/sort_keys.h"

#include <bit>
#include <numeric>

namespace ptec {
namespace {

constexpr int kDigitBits = 8;
/// Up to this many entries are quicker to sort by insertion than by counting.
constexpr size_t kFewEntries = 48;

using DigitCounts = std::array<size_t, 1 << kDigitBits>;

template <class T>
int64_t sortKeyOf(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    constexpr int64_t kInfinite = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
    int64_t magnitude = std::bit_cast<Bits>(std::abs(x));
    // Negating by a mask spares a branch that random signs would mislead.
    int64_t sign = static_cast<int64_t>(std::bit_cast<Bits>(x)) >> 63;
    return magnitude > kInfinite ? kInfinite + 1 : (magnitude ^ sign) - sign;
  }
}

void sortByInsertion(SortEntries entries) {
  for (size_t i = 1; i < entries.size(); ++i) {
    SortEntry entry = entries[i];
    size_t place = i;
    for (; place > 0 && entries[place - 1].key > entry.key; --place) entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

/// Digits are taken from a key's distance to the lowest, so keys that lie close together have few.
struct KeyDigits {
  explicit KeyDigits(SortEntries entries) : lowest(entries[0].key) {
    int64_t highest = lowest;
    for (const SortEntry& entry : entries) {
      lowest = std::min(lowest, entry.key);
      highest = std::max(highest, entry.key);
    }
    bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(highest - lowest)));
  }

  uint8_t at(int shift, const SortEntry& entry) const { return static_cast<uint64_t>(entry.key - lowest) >> shift; }

  DigitCounts count(int shift, SortEntries entries) const {
    DigitCounts counts{};
    for (const SortEntry& entry : entries) ++counts[at(shift, entry)];
    return counts;
  }

  int64_t lowest;
  int bits;
};

}  // namespace

SortKeys::SortKeys(const Kernel& k, const Tensor& tensor, int dim, SortOrder order)
    : axis(tensor, dim),
      numbers_(k.converted(tensor, computeType(tensor.dtype))),
      flip_(order == SortOrder::Descending ? -1 : 0) {
  if (!isFloat(tensor.dtype)) return;
  withComputeType<Floats>(tensor.dtype,
                          [&]<class T>(T) { keyOfNaN_ = sortKeyOf(std::numeric_limits<T>::quiet_NaN()) ^ flip_; });
}

void SortKeys::read(int64_t lane, int64_t first, SortEntries entries) const {
  withComputeType<Numbers>(numbers_.dtype, [&]<class T>(T) {
    const T* x = numbers_.as<T>() + axis.start(lane);
    int64_t stride = axis.inner, flip = flip_, index = first;
    for (SortEntry& entry : entries) {
      entry = {sortKeyOf(x[index * stride]) ^ flip, index};
      ++index;
    }
  });
}

SortEntries scratchEntries(const Kernel& k, int64_t count) {
  return {k.scratch<SortEntry>(count), static_cast<size_t>(count)};
}

/// A radix sort, from the lowest digit up.
void sortEntries(SortEntries entries, SortEntries spare) {
  if (entries.size() <= kFewEntries) return sortByInsertion(entries);
  const KeyDigits digits(entries);
  SortEntries from = entries, to = spare.first(entries.size());
  for (int shift = 0; shift < digits.bits; shift += kDigitBits) {
    DigitCounts next = digits.count(shift, from);
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (SortEntry entry : from) to[next[digits.at(shift, entry)]++] = entry;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::ranges::copy(from, entries.begin());
}

/// Each round keeps the entries that share their highest digit with the wanted one.
SortEntry selectEntry(SortEntries entries, int64_t rank) {
  auto remaining = static_cast<size_t>(rank);
  while (entries.size() > kFewEntries / 2) {
    const KeyDigits digits(entries);
    if (digits.bits == 0) return entries[remaining];
    int shift = std::max(digits.bits - kDigitBits, 0);
    DigitCounts counts = digits.count(shift, entries);
    size_t wanted = 0;
    for (; counts[wanted] <= remaining; ++wanted) remaining -= counts[wanted];
    size_t kept = 0;
    for (SortEntry entry : entries) {
      entries[kept] = entry;
      kept += digits.at(shift, entry) == wanted ? 1 : 0;
    }
    entries = entries.first(kept);
  }
  sortByInsertion(entries);
  return entries[remaining];
}

}  // namespace ptec
