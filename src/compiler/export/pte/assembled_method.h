// A method as a .pte holds it: a table of values, and instructions that name them by index.
#pragma once

#include "ptec/compiler/ir/method.h"
#include "ptec/compiler/partition/target.h"
#include "ptec/runtime/metadata.h"
#include "support/memory_plan.h"

namespace ptec::pte_writer {

using Index = int32_t;
using Indices = std::vector<Index>;

struct TensorValue {
  Type type;
  /// With `allocation`, the tensor is an activation; with `stateOffset`, `data` is its initial value.
  std::optional<size_t> allocation;
  std::optional<uint64_t> stateOffset;
  ConstantPtr data;
  /// The format knows only fixed and bounded tensors, and some fixed ones are resized while they are filled.
  bool isResized = false;
};

struct ListValue {
  enum class Of : uint8_t { Ints, Tensors, OptionalTensors } of;
  Indices items;
};

using ValueEntry =
    std::variant<std::monostate, int64_t, bool, double, std::string, std::vector<double>, ListValue, TensorValue>;

struct Instruction {
  enum class Kind : uint8_t { Kernel, Delegate, JumpFalse } kind;
  /// The operator, the delegate or the instruction to jump to.
  Index target;
  Indices args;
  Loc loc;
};

struct DelegateEntry {
  std::string id;
  CompileOptions options;
  CompiledPartition partition;
};

struct AssembledMethod {
  const Method* method = nullptr;
  std::vector<ValueEntry> values;
  Indices inputs, outputs;
  std::vector<Instruction> instructions;
  std::vector<Detour> detours;
  /// "aten::add.out"
  std::vector<std::string> operators;
  std::vector<DelegateEntry> delegates;
  std::vector<Allocation> allocations;
  uint64_t arenaBytes = 0;
};

/// The buffers that methods write. Every method has each of them at the same offset.
class StateArena {
 public:
  /// Fails if another method has a different buffer of that name.
  uint64_t offsetOf(const Input& input);
  uint64_t bytes() const { return bytes_; }

 private:
  struct Entry {
    Type type;
    uint64_t offset;
  };
  std::unordered_map<std::string, Entry> entries_;
  uint64_t bytes_ = 0;
};

/// `method` must be functionalized, and hold only kernels, control flow and the delegates of `targets`.
AssembledMethod assembleMethod(const Method& method, Targets targets, StateArena& state);

}  // namespace ptec::pte_writer
