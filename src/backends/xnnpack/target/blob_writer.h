// Builds an XnnpackBackend blob. It knows tensors only by their ids and their dims in memory.
#pragma once

#include "partition/target.h"
#include "schemas/xnnpack_generated.h"

namespace ptec::xnn {

using Id = uint32_t;
constexpr Id kNoId = 0xFFFFFFFF;

class BlobWriter {
 public:
  Id addTensor(const Shape& dims);
  Id addConstant(ConstantPtr constant);
  /// Inputs, and then outputs, must be added in the order of the delegate call's arguments.
  Id addInput(const Shape& dims);
  void addOutput(Id id);
  const Shape& dimsOf(Id id) const { return tensors_[id].dims; }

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
  };
  struct NodeInfo {
    Operation operation;
    flatbuffers::Offset<void> table;
    std::optional<std::pair<float, float>> bounds;
  };

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<TensorInfo> tensors_;
  std::vector<NodeInfo> nodes_;
  std::vector<ConstantPtr> constants_;
  std::vector<Id> inputs_, outputs_;
};

}  // namespace ptec::xnn
