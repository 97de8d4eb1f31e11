#include "cpu/memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "support/checked.h"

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

float* WeightArena::allocateFloats(uint64_t count) {
  constexpr uint64_t kCacheLine = 64, kSmallestBlock = 64 << 10, kLargestBlock = 64 << 20;
  uint64_t bytes = alignUp(checkedMul<uint64_t>(count, sizeof(float)), kCacheLine);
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
  return reinterpret_cast<float*>(start);
}

void Workspace::reserve(uint64_t bytes) {
  if (bytes <= memory_.size()) return;
  budget_.spend(bytes - memory_.size(), "XNNPACK's workspace");
  memory_ = LargeBuffer(bytes);
}

}  // namespace ptec::cpu
