// Builds an NNAPI model and its blob. It knows tensors only by their ids and their dims in memory.
#pragma once

#include "backends/nnapi/format.h"
#include "backends/nnapi/target/target.h"
#include "compiler/ir/quantized.h"
#include "compiler/partition/layout_assignment.h"

namespace ptec::nnapi {

using Id = LayoutAssignment::Id;

/// Any size or integer may vary with the inputs' sizes; the delegate fills it in.
class ModelWriter {
 public:
  explicit ModelWriter(const NnapiOptions& options) : options_(options) {}

  /// Inputs and outputs are added in the order of the delegate call's arguments. NNAPI holds them in `order`.
  Id addInput(const Shape& shape, const Order& order);
  void addOutput(Id id, const Shape& shape, const Order& order);

  Id integer(const Sym& value) { return addInline(OperandCode::Int, {}, {value}); }
  Id integers(const Shape& values) { return addInline(OperandCode::IntTensor, {std::ssize(values)}, values); }
  /// A table of two columns.
  Id pairs(const Dims& left, const Dims& right);
  Id number(float value) { return addInline(OperandCode::Float, {}, {std::bit_cast<int32_t>(value)}); }
  Id flag(bool value) { return addInline(OperandCode::Bool, {}, {value ? 1 : 0}); }
  /// The operand through which `tryFuse` can change an operation later.
  Id activation();
  /// One step of `grid`, as a tensor.
  Id step(int64_t q, const QuantizationGrid& grid);

  Id addWeight(ConstantPtr data, OperandCode code = OperandCode::FloatTensor, float scale = 0, int32_t zeroPoint = 0);
  Id addPerChannelWeight(ConstantPtr steps, ConstantPtr scales, int channelDim);

  /// The result is a new tensor: bytes if it has a grid, and float32 otherwise.
  Id add(const Operation& operation, std::vector<Id> inputs, Shape dims, std::optional<QuantizationGrid> grid = {});
  /// The same, with a result like the first input.
  Id addInKind(const Operation& operation, const std::vector<Id>& inputs) {
    return add(operation, inputs, dimsOf(inputs[0]), gridOf(inputs[0]));
  }
  Id reshape(Id input, const Shape& dims);

  /// Has the operation that computes `id` apply `activation`, if it can and has none yet.
  bool tryFuse(Id id, Activation activation);

  const Shape& dimsOf(Id id) const { return operands_[id].dims; }
  std::optional<QuantizationGrid> gridOf(Id id) const { return operands_[id].grid; }

  CompiledPartition finish() const;

 private:
  struct Operand {
    OperandCode code;
    Shape dims;
    float scale = 0;
    int32_t zeroPoint = 0;
    std::optional<QuantizationGrid> grid;
    ValueSource source = ValueSource::Inline;
    /// Empty unless it is a constant.
    Shape words;
    bool isActivation = false, isComputed = false;
    std::optional<Id> activation;
  };
  struct Call {
    int32_t code;
    std::vector<Id> inputs;
    Id result;
  };
  struct Port {
    Id id;
    Shape shape;
    Order order;
  };
  struct ChannelScales {
    Id operand;
    int dim;
    size_t weight;
  };

  Id addOperand(Operand operand);
  Id addTensor(Shape dims, const std::optional<QuantizationGrid>& grid);
  Id addInline(OperandCode code, Shape dims, Shape words);
  Shape serializedModel() const;
  std::string description(const Shape& words) const;

  const NnapiOptions& options_;
  std::vector<Operand> operands_;
  std::vector<Call> calls_;
  std::vector<Port> inputs_, outputs_;
  std::vector<ConstantPtr> weights_;
  std::vector<ChannelScales> channelScales_;
};

}  // namespace ptec::nnapi
