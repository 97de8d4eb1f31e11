// Builds an XnnpackBackend blob. It knows tensors only by their ids and their dims in memory.
#pragma once

#include "backends/xnnpack/blob_format.h"
#include "compiler/ir/quantized.h"
#include "compiler/partition/target.h"
#include "schemas/xnnpack_generated.h"

namespace ptec::xnn {

/// Integers with a scale for each channel, or for each group of a row.
struct ScaledConstant {
  DataType dtype;
  Shape dims;
  ConstantPtr steps, scales;
  int channelDim = 0;
  int64_t groupSize = 0;
};

class BlobWriter {
 public:
  Id addTensor(const Shape& dims);
  /// Only the filter and the bias of a layer may be weights. With its weight cache on, ExecuTorch before 1.6 frees
  /// the weights of a blob once XNNPACK has packed those two, so any other constant has to be an input.
  Id addWeight(ConstantPtr constant);
  Id addScaled(ScaledConstant constant);
  /// Notes that a layer, whose `settings` are described in any form, packs `filter` together with `bias`.
  void notePacking(Id filter, Id bias, std::string_view settings);
  /// In the order of the delegate call's arguments: the partition's inputs, then constants, then outputs.
  Id addInput(const Shape& dims);
  Id addConstantInput(ConstantPtr constant);
  void addOutput(Id id);
  const Shape& dimsOf(Id id) const { return tensors_[id].dims; }

  /// These two make a node's result int8 instead of float32, and give its id back.
  Id setGrid(Id id, std::optional<QuantizationGrid> grid);
  Id setOwnGrid(Id id, int rowDims);
  std::optional<QuantizationGrid> gridOf(Id id) const { return tensors_[id].grid; }

  /// Adds a node whose result is a new tensor. `create(builder, result)` makes its table.
  template <class Create>
  Id addNode(Operation operation, const Shape& dims, Create create) {
    Id result = addTensor(dims);
    tensors_[result].node = nodes_.size();
    nodes_.push_back({operation, create(builder_, result).Union()});
    return result;
  }
  Id addUnary(Operation operation, Id input, const Shape& dims, uint32_t flags = 0);
  Id addBinary(Operation operation, Id left, Id right, const Shape& dims, uint32_t flags = 0);
  /// At most one of `dims` may vary.
  Id addReshape(Id input, const Shape& dims);
  Id addTranspose(Id input, const Dims& permutation);
  Id addPad(Id input, const Dims& before, const Dims& after, float value);

  /// Has the node that computes `id` clamp it, if that node can and does not yet.
  bool tryClamp(Id id, float min, float max);

  flatbuffers::Offset<flatbuffers::Vector<uint32_t>> vector(const Dims& values);
  CompiledPartition finish();

 private:
  struct TensorInfo {
    Shape dims;
    uint32_t constant = 0, externalId = kNoId, flags = 0;
    std::optional<size_t> node;
    DataType dtype = DataType::F32;
    std::optional<QuantizationGrid> grid;
    /// For a `ScaledConstant`, or for `QDInt8` in `dim` alone.
    uint32_t scales = 0;
    int dim = 0;
    int64_t groupSize = 0;
  };
  struct NodeInfo {
    Operation operation;
    flatbuffers::Offset<void> table;
    std::optional<std::pair<float, float>> bounds;
  };

  uint32_t store(ConstantPtr constant);
  flatbuffers::Offset<BlobValue> writeValue(Id id);

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<TensorInfo> tensors_;
  std::vector<NodeInfo> nodes_;
  std::vector<CompiledPartition::Weight> weights_;
  std::vector<ConstantPtr> constantInputs_;
  std::vector<Id> inputs_, outputs_;
};

}  // namespace ptec::xnn
