#include "support/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "support/checked.h"

namespace ptec {
namespace {

using Conflicts = std::vector<std::vector<uint32_t>>;

std::vector<uint32_t> sortedBy(std::span<const Allocation> allocations, auto key) {
  std::vector<uint32_t> order(allocations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return key(allocations[i]); });
  return order;
}

/// For each allocation, those in use at the same time. Nothing if there are too many pairs to keep.
std::optional<Conflicts> findConflicts(std::span<const Allocation> allocations) {
  constexpr size_t kMaxPairs = 4 << 20;
  Conflicts conflicts(allocations.size());
  std::vector<uint32_t> live;
  size_t pairs = 0;
  for (uint32_t next : sortedBy(allocations, [](const Allocation& a) { return a.first; })) {
    std::erase_if(live, [&](uint32_t i) { return allocations[i].last < allocations[next].first; });
    pairs += live.size();
    if (pairs > kMaxPairs) return std::nullopt;
    for (uint32_t other : live) conflicts[other].push_back(next);
    conflicts[next] = live;
    live.push_back(next);
  }
  return conflicts;
}

/// Largest first, each into the lowest gap between the conflicting allocations that are already placed.
void placeBySize(std::span<Allocation> allocations, const Conflicts& conflicts) {
  std::vector<bool> isPlaced(allocations.size());
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  for (uint32_t next : sortedBy(allocations, [](const Allocation& a) { return ~a.bytes; })) {
    taken.clear();
    for (uint32_t other : conflicts[next]) {
      if (isPlaced[other]) taken.emplace_back(allocations[other].offset, allocations[other].bytes);
    }
    std::ranges::sort(taken);
    Allocation& allocation = allocations[next];
    for (auto [offset, bytes] : taken) {
      if (checkedAdd(allocation.offset, allocation.bytes) <= offset) break;
      allocation.offset = std::max(allocation.offset, checkedAdd(offset, bytes));
    }
    isPlaced[next] = true;
  }
}

/// In order of time, each reusing a finished allocation of the same size.
void placeByTime(std::span<Allocation> allocations) {
  std::map<uint64_t, std::multimap<size_t, uint64_t>> offsetsBySizeAndEnd;
  uint64_t end = 0;
  for (uint32_t next : sortedBy(allocations, [](const Allocation& a) { return a.first; })) {
    Allocation& allocation = allocations[next];
    auto& offsets = offsetsBySizeAndEnd[allocation.bytes];
    bool reuses = !offsets.empty() && offsets.begin()->first < allocation.first;
    if (reuses) {
      allocation.offset = offsets.begin()->second;
      offsets.erase(offsets.begin());
    } else {
      allocation.offset = end;
      end = checkedAdd(end, allocation.bytes);
    }
    offsets.emplace(allocation.last, allocation.offset);
  }
}

}  // namespace

uint64_t planMemory(std::span<Allocation> allocations) {
  for (Allocation& allocation : allocations) {
    allocation.bytes = alignUp(allocation.bytes, kTensorAlignment);
    allocation.offset = 0;
  }
  if (std::optional<Conflicts> conflicts = findConflicts(allocations)) {
    placeBySize(allocations, *conflicts);
  } else {
    placeByTime(allocations);
  }
  uint64_t bytes = 0;
  for (const Allocation& allocation : allocations)
    bytes = std::max(bytes, checkedAdd(allocation.offset, allocation.bytes));
  return bytes;
}

uint64_t peakLiveBytes(std::span<const Allocation> allocations) {
  std::multimap<size_t, uint64_t> sizesByEnd;
  uint64_t live = 0, peak = 0;
  for (uint32_t next : sortedBy(allocations, [](const Allocation& a) { return a.first; })) {
    const Allocation& allocation = allocations[next];
    while (!sizesByEnd.empty() && sizesByEnd.begin()->first < allocation.first) {
      live -= sizesByEnd.begin()->second;
      sizesByEnd.erase(sizesByEnd.begin());
    }
    sizesByEnd.emplace(allocation.last, allocation.bytes);
    live += allocation.bytes;
    peak = std::max(peak, live);
  }
  return peak;
}

}  // namespace ptec
