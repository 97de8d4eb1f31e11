// Sorting and selecting in linear time. Numbers become integer keys first, so there is one copy of each algorithm.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

/// Keys are ordered as their numbers are. The two zeros share a key, and so do all NaNs, which come after infinity.
struct SortEntry {
  int64_t key;
  /// The number's position in its lane.
  int64_t index;
};
using SortEntries = std::span<SortEntry>;

enum class SortOrder : uint8_t { Ascending, Descending };

/// The keys of a tensor's lanes.
class SortKeys {
 public:
  SortKeys(const Kernel& k, const Tensor& tensor, int dim, SortOrder order = SortOrder::Ascending);

  /// Fills `entries` from the position `first` of a lane on.
  void read(int64_t lane, int64_t first, SortEntries entries) const;
  bool isNaN(const SortEntry& entry) const { return entry.key == keyOfNaN_; }

  const Axis axis;

 private:
  Tensor numbers_;
  /// All ones if the order is descending.
  int64_t flip_;
  std::optional<int64_t> keyOfNaN_;
};

SortEntries scratchEntries(const Kernel& k, int64_t count);
/// Equal keys keep their order. `spare` has room for as many entries.
void sortEntries(SortEntries entries, SortEntries spare);
/// The entry that `sortEntries` would put at `rank`. It overwrites `entries`.
SortEntry selectEntry(SortEntries entries, int64_t rank);

}  // namespace ptec
