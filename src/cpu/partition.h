#pragma once

#include "cpu/engine.h"

namespace ptec::xnn::run {

/// The memory for intermediate tensors, which all of a program's partitions take turns to use.
class Workspace {
 public:
  explicit Workspace(MemoryBudget& budget) : budget_(budget) {}
  /// May move the memory.
  void reserve(uint64_t bytes);
  uint8_t* data() const { return memory_.data(); }

 private:
  MemoryBudget& budget_;
  LargeBuffer memory_{0};
};

/// Runs one blob. Sizes are inferred and memory is planned again only when an input's shape has changed.
class Partition final : public Delegate {
 public:
  Partition(Graph graph, std::vector<StepPtr> steps, Workspace& workspace, MemoryBudget& budget);

  size_t inputCount() const override { return graph_.inputCount(); }
  void run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer* observer) override;

 private:
  /// The bytes that a value and its aliases share.
  struct Storage {
    /// The value that a step writes, or that is given.
    int value;
    /// The argument whose memory it is, or `Value::kInternal`.
    int argument = Value::kInternal;
    Blob constant;
    /// A place in the schedule.
    size_t lastReader = 0;
    uint64_t offset = 0;
  };

  /// A step that the present sizes call for.
  struct Scheduled {
    Step* step;
    uint64_t scratchBytes = 0, scratchOffset = 0;
  };

  Storage& storageOf(int value) { return storages_[storageOf_[value]]; }
  void readConstants(std::span<const int> values, MemoryBudget& budget);
  void takeInputSizes(std::span<Slot* const> inputs);
  void prepare();
  void schedule();
  void planMemory();
  void sizeOutput(int value, Slot& slot) const;
  void finishOutput(int value, const Slot& slot) const;

  Graph graph_;
  std::vector<StepPtr> steps_;
  Workspace& workspace_;
  std::vector<Tensor> tensors_;
  std::vector<Storage> storages_;
  /// By value.
  std::vector<size_t> storageOf_;
  std::vector<Scheduled> schedule_;
  bool isPrepared_ = false;
};

/// Every value of `graph` with its declared sizes and no data. Refuses a graph whose nodes do not fit those.
std::vector<Tensor> declaredTensors(const Graph& graph);

}  // namespace ptec::xnn::run
