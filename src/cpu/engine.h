// What the steps of one program share: kernels, threads, packed weights and the workspace.
#pragma once

#include <map>

#include "cpu/engine_config.h"
#include "cpu/memory.h"
#include "cpu/step.h"

namespace ptec::cpu {

constexpr size_t divideUp(size_t count, size_t size) { return (count + size - 1) / size; }
constexpr size_t roundUp(size_t count, size_t multiple) { return divideUp(count, multiple) * multiple; }

/// Asks for memory that will be read soon, where the processor could not guess that.
inline void prefetchBytes(const void* first, size_t count) {
  for (size_t i = 0; i < count; i += kCacheLine) __builtin_prefetch(static_cast<const uint8_t*>(first) + i);
}

class Engine {
 public:
  Engine(EngineConfig config, const LoadContext& context);

  /// Calls `task(index, thread)`, which must not throw, for each index below `count`.
  void parallel(size_t count, FunctionRef<void(size_t, size_t)> task) const { threadPool.forEach(count, task); }
  /// Cuts `count` items of `floats` elements each into parts that are worth a task, and calls `task(first, count)`.
  void parallelParts(size_t count, size_t floats, FunctionRef<void(size_t, size_t)> task) const;
  /// The largest magnitude among `count` floats, or NaN if there is one.
  float peak(const float* x, size_t count) const;

  /// What `make` makes from a constant: once for each constant and `form`, in all of a program's methods.
  template <class Make, class T = std::invoke_result_t<Make>>
  const T& shared(const FileRange& constant, std::string form, Make make) {
    std::shared_ptr<const void>& known = shared_[{constant.source, constant.offset, std::move(form)}];
    if (!known) known = std::make_shared<T>(make());
    return *static_cast<const T*>(known.get());
  }
  /// A constant's elements as they are.
  const float* plain(const TensorInfo& constant);
  /// The bias of an operation that has `channels` results, or zeros.
  const float* biasOf(const Subgraph& graph, const Operation& op, size_t channels);

  /// Rounds up to whole vectors.
  size_t padded(size_t count) const { return roundUp(count, kernels.lanes); }

  const VectorKernels& kernels;
  const IntegerKernels& integers;
  const OwnLayers own;
  const ThreadPool& threadPool;
  const size_t threads;
  MemoryBudget& budget;
  const HeldConstants& heldConstants;
  StateWatch& state;
  WeightArena weightArena;
  Workspace workspace;

 private:
  /// By the constant's file and offset, and the form.
  std::map<std::tuple<SourcePtr, uint64_t, std::string>, std::shared_ptr<const void>> shared_;
};

/// The elements of a float32 constant, read from its file and held for as long as this lives.
class ConstantFloats {
 public:
  explicit ConstantFloats(const TensorInfo& constant)
      : blob_(constant.contents.value().read().aligned(sizeof(float))) {}
  const float* data() const { return reinterpret_cast<const float*>(blob_.data()); }

 private:
  Blob blob_;
};

}  // namespace ptec::cpu
