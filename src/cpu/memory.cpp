#include "cpu/memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ptec::cpu {
namespace {

#ifdef MADV_HUGEPAGE
constexpr uint64_t kHugePage = 2 << 20;
#else
constexpr uint64_t kHugePage = 1;
#endif

}  // namespace

LargeBuffer::LargeBuffer(uint64_t size) : size_(size) {
  uint64_t alignment = size >= kHugePage ? kHugePage : 1;
  memory_ = Buffer(checkedAdd(size, alignment));
  auto address = reinterpret_cast<uintptr_t>(memory_.data());
  start_ = memory_.data() + (alignUp(address, alignment) - address);
#ifdef MADV_HUGEPAGE
  if (alignment > 1) madvise(start_, size, MADV_HUGEPAGE);
#endif
}

uint8_t* WeightArena::allocateBytes(uint64_t count) {
  constexpr uint64_t kSmallestBlock = 64 << 10, kLargestBlock = 64 << 20;
  uint64_t bytes = alignUp(count, kCacheLine);
  budget_.spend(bytes, "weights");
  totalBytes_ += bytes;
  if (blocks_.empty() || bytes > blocks_.back().size() - usedOfLastBlock_) {
    // Where pages cost nothing until they are used, blocks grow with the model, so that most lie on huge pages.
    uint64_t generous = kHugePage > 1 ? std::min(4 * totalBytes_, kLargestBlock) : 0;
    blocks_.emplace_back(std::max({bytes, kSmallestBlock, generous}));
    usedOfLastBlock_ = 0;
  }
  uint8_t* start = blocks_.back().data() + usedOfLastBlock_;
  usedOfLastBlock_ += bytes;
  return start;
}

uint64_t FirstFitAllocator::take(uint64_t bytes) {
  bytes = alignUp(checkedAdd<uint64_t>(bytes, kReadSlack), kCacheLine);
  auto gap = gaps_.begin();
  while (gap->second != kEndless && gap->second - gap->first < bytes) ++gap;
  auto [start, gapEnd] = *gap;
  uint64_t end = checkedAdd(start, bytes);
  gaps_.erase(gap);
  if (end < gapEnd) gaps_[end] = gapEnd;
  blocks_[start] = end;
  peak = std::max(peak, end);
  return start;
}

void FirstFitAllocator::release(uint64_t offset) {
  uint64_t end = blocks_.extract(offset).mapped();
  if (auto after = gaps_.extract(end)) end = after.mapped();
  auto next = gaps_.upper_bound(offset);
  bool followsGap = next != gaps_.begin() && std::prev(next)->second == offset;
  gaps_[followsGap ? std::prev(next)->first : offset] = end;
}

void Workspace::reserve(uint64_t bytes) {
  if (bytes <= memory_.size()) return;
  budget_.spend(bytes - memory_.size(), "XNNPACK's workspace");
  memory_ = LargeBuffer(bytes);
}

}  // namespace ptec::cpu
