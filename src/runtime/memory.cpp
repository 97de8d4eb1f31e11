#include "runtime/memory.h"

#include <cstdlib>

#include "support/checked.h"

namespace ptec {

ProgramMemory::ProgramMemory(const ProgramFile& file, MemoryBudget& budget) : budget_(budget) {
  auto isShared = [&](size_t arena) { return file.hasMetadata && arena == kStateArena; };
  uint64_t stateSize = 0;
  for (const MethodPlan& method : file.methods) {
    if (file.hasMetadata && kStateArena < method.arenaSizes.size()) {
      stateSize = std::max(stateSize, method.arenaSizes[kStateArena]);
    }
  }
  uint8_t* state = allocate(stateSize, "state");
  stateful_.emplace_back(state, stateSize);
  for (const MethodPlan& method : file.methods) {
    std::vector<uint8_t*>& arenas = arenas_.emplace_back(1);
    for (size_t arena = 1; arena < method.arenaSizes.size(); ++arena) {
      uint64_t size = method.arenaSizes[arena];
      arenas.push_back(isShared(arena) ? state : allocate(size, "intermediate tensors"));
      // ExecuTorch's exporter keeps buffers among the activations.
      if (!file.hasMetadata) stateful_.emplace_back(arenas.back(), size);
    }
  }
}

void ProgramMemory::Free::operator()(void* memory) const { std::free(memory); }

uint8_t* ProgramMemory::allocate(uint64_t bytes, std::string_view purpose) {
  constexpr size_t kAlignment = 64;
  budget_.spend(bytes, purpose);
  // Unlike a cleared Buffer, calloc's pages cost nothing until they are used, and arenas are sized for the worst case.
  bool isAddressable = bytes < SIZE_MAX - kAlignment - kReadSlack;
  void* memory = isAddressable ? std::calloc(bytes + kAlignment + kReadSlack, 1) : nullptr;
  allocations_.emplace_back(memory);
  require(memory != nullptr, Code::Memory, "out of memory: {} could not be allocated for {}", formatBytes(bytes),
          purpose);
  extents_[reinterpret_cast<uintptr_t>(memory)] = bytes + kAlignment;
  return static_cast<uint8_t*>(memory) + (kAlignment - reinterpret_cast<uintptr_t>(memory) % kAlignment);
}

bool ProgramMemory::holds(const void* address) const {
  auto after = extents_.upper_bound(reinterpret_cast<uintptr_t>(address));
  if (after == extents_.begin()) return false;
  auto [start, size] = *std::prev(after);
  return reinterpret_cast<uintptr_t>(address) - start < size;
}

Blob HeldConstants::hold(const FileRange& range, MemoryBudget& budget) {
  Blob& known = held_[{range.source.get(), range.offset}];
  if (!known.data() || known.size() < range.size) {
    budget.spend(range.size, "weights");
    known = range.read();
  }
  return known.slice(0, range.size);
}

const void* HeldConstants::find(const FileRange& range, size_t alignment) const {
  auto found = held_.find({range.source.get(), range.offset});
  if (found == held_.end() || found->second.size() < range.size) return nullptr;
  return reinterpret_cast<uintptr_t>(found->second.data()) % alignment == 0 ? found->second.data() : nullptr;
}

void* ProgramMemory::locate(size_t method, const TensorPlan& tensor, const NamedData& namedData) {
  Blob contents;
  if (tensor.hasContents())
    contents = held_.hold(namedData.contentsOf(tensor), budget_).aligned(elementSize(tensor.dtype));
  if (tensor.hasContents() && !tensor.order.empty()) {
    budget_.spend(contents.size(), "weights");
    Buffer contiguous(contents.size());
    OwnedTensor stored{tensor.dtype, inMemoryOrder(tensor.sizes, tensor.order), contents};
    copyFromOrder(stored.view(), tensor.order, contiguous.data());
    contents = std::move(contiguous);
  }
  if (tensor.arena == 0) {
    if (!tensor.hasContents()) return nullptr;
    constants_.push_back(contents);
    return const_cast<uint8_t*>(contents.data());
  }
  uint8_t* address = arenas_[method][tensor.arena] + tensor.offset;
  if (arenas_[method][tensor.arena] == stateful_[0].data() && tensor.dtype == DType::F32) {
    stateWatch.watch({address, narrow<size_t>(tensor.bytes())},
                     {reinterpret_cast<const float*>(contents.data()), contents.size() / sizeof(float)});
  }
  if (contents.size() > 0) {
    std::memcpy(address, contents.data(), contents.size());
    initialValues_[address] = contents;
  }
  return address;
}

void ProgramMemory::resetState() {
  stateWatch.resetFlags();
  for (MutableBytes arena : stateful_) std::ranges::fill(arena, 0);
  for (const auto& [address, value] : initialValues_) std::memcpy(address, value.data(), value.size());
}

Dims inMemoryOrder(const Dims& sizes, const Dims& order) {
  Dims result = sizes;
  for (int d = 0; d < order.size(); ++d) result[d] = sizes[order[d]];
  return result;
}

Dims inverseOrder(const Dims& order) {
  Dims inverse = order;
  for (int d = 0; d < order.size(); ++d) inverse[order[d]] = d;
  return inverse;
}

void copyToOrder(const Tensor& source, const Dims& order, void* destination) {
  Dims sizes = inMemoryOrder(source.sizes, order);
  copyStrided(elementSize(source.dtype), sizes, source.data, inMemoryOrder(contiguousStrides(source.sizes), order),
              destination, contiguousStrides(sizes));
}

void copyFromOrder(const Tensor& source, const Dims& order, void* destination) {
  copyToOrder(source, inverseOrder(order), destination);
}

}  // namespace ptec
