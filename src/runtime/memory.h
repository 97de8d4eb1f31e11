// The memory of a loaded program: its arenas, its constants, and the first values of its state.
#pragma once

#include "ptec/runtime/delegate.h"
#include "runtime/program_file.h"

namespace ptec {

class ProgramMemory {
 public:
  ProgramMemory(const ProgramFile& file, MemoryBudget& budget);

  /// Where `tensor` of method number `method` lies. Null if it is in no arena and is no constant.
  void* locate(size_t method, const TensorPlan& tensor, const NamedData& namedData);
  /// Zeros that last as long as the program.
  uint8_t* allocate(uint64_t bytes, std::string_view purpose);
  /// Whether `address` is in memory that a call might write to.
  bool holds(const void* address) const;
  const HeldConstants& heldConstants() const { return held_; }
  /// Gives every mutable buffer the value that it had when the program was loaded.
  void resetState();

  StateWatch stateWatch;

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  MemoryBudget& budget_;
  std::vector<std::unique_ptr<void, Free>> allocations_;
  /// The size of each of those, by its address.
  std::map<uintptr_t, uint64_t> extents_;
  /// By method, then by arena.
  std::vector<std::vector<uint8_t*>> arenas_;
  /// The arenas that may hold state. The first is the one that all methods share.
  std::vector<MutableBytes> stateful_;
  std::map<uint8_t*, Blob> initialValues_;
  HeldConstants held_;
  std::vector<Blob> constants_;
};

/// `sizes` from the outermost dim in memory to the innermost.
Dims inMemoryOrder(const Dims& sizes, const Dims& order);
Dims inverseOrder(const Dims& order);
/// Copies a contiguous tensor to memory whose dims lie in `order`.
void copyToOrder(const Tensor& source, const Dims& order, void* destination);
/// The reverse. `source` has its sizes in memory order.
void copyFromOrder(const Tensor& source, const Dims& order, void* destination);

}  // namespace ptec
