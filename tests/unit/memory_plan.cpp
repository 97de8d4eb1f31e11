#include "support/memory_plan.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

std::vector<Allocation> randomAllocations(Dice& dice, size_t count, int64_t longestLife) {
  std::vector<Allocation> allocations;
  for (size_t i = 0; i < count; ++i)
    allocations.push_back({static_cast<uint64_t>(dice.roll(0, 40) * 50), i, i + dice.roll(0, longestLife)});
  return allocations;
}

size_t countOverlaps(std::span<const Allocation> allocations) {
  size_t overlaps = 0;
  for (const Allocation& a : allocations) {
    for (const Allocation& b : allocations) {
      overlaps += a.first < b.first && b.first <= a.last &&
                  std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
    }
  }
  return overlaps;
}

TEST_CASE("tensors that are in use together never share bytes") {
  Dice dice(3);
  for (int round = 0; round < 50; ++round) {
    std::vector<Allocation> allocations = randomAllocations(dice, 100, round);
    planMemory(allocations);
    CHECK(countOverlaps(allocations) == 0);
  }
  // So many at once that the planner takes its other route.
  std::vector<Allocation> crowded = randomAllocations(dice, 5000, 4000);
  planMemory(crowded);
  CHECK(countOverlaps(crowded) == 0);
}

TEST_CASE("a chain needs room for two tensors only") {
  std::vector<Allocation> chain;
  for (size_t i = 0; i < 100; ++i) chain.push_back({1024, i, i + 1});
  CHECK(planMemory(chain) == 2048);
  CHECK(peakLiveBytes(chain) == 2048);
}

}  // namespace
}  // namespace ptec
