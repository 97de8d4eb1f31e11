#pragma once

#include "cpu/engine.h"
#include "cpu/operator_library.h"

namespace ptec::cpu {

/// Runs one subgraph, and is the engine's entry point. It chooses its steps and packs their weights once. Sizes are
/// inferred and memory is planned again only when an input's shape has changed.
class Executor final : public Delegate {
 public:
  /// `engine` and `library` must outlive it.
  Executor(Subgraph graph, Engine& engine, OperatorLibrary& library);

  size_t inputCount() const override { return graph_.inputCount(); }
  void run(std::span<Slot* const> inputs, std::span<Slot* const> outputs, Observer* observer) override;

 private:
  /// The bytes that a tensor and its aliases share.
  struct Storage {
    /// The tensor that a step writes, or that is given.
    TensorId owner;
    /// The argument whose memory it is, or `TensorInfo::kInternal`.
    int argument = TensorInfo::kInternal;
    Blob constant;
    /// A place in the schedule.
    size_t lastReader = 0;
    /// In the workspace.
    uint64_t offset = 0;
  };

  /// A step that the present sizes call for.
  struct Scheduled {
    Step* step;
    uint64_t scratchBytes = 0, scratchOffset = 0;
  };

  Storage& storageOf(TensorId id) { return storages_[storageIndex_[id]]; }
  void assignStorages();
  void readConstants(std::span<const TensorId> ids);
  void takeInputSizes(std::span<Slot* const> inputs);
  void prepare();
  void schedule();
  void planMemory();
  void resizeOutput(TensorId id, Slot& slot) const;
  void finishOutput(TensorId id, const Slot& slot) const;

  Subgraph graph_;
  Engine& engine_;
  std::vector<StepPtr> steps_;
  /// These two are indexed by `TensorId`.
  std::vector<Tensor> tensors_;
  std::vector<size_t> storageIndex_;
  std::vector<Storage> storages_;
  std::vector<Scheduled> schedule_;
  bool isPrepared_ = false;
};

}  // namespace ptec::cpu
