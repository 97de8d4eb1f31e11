#include "backends/nnapi/target/model_writer.h"

#include "support/checked.h"
#include "support/hash.h"
#include "support/json.h"

namespace ptec::nnapi {
namespace {

/// Our grids count in int8, and NNAPI's in uint8.
constexpr int64_t kByteOffset = 128;

}  // namespace

Id ModelWriter::addOperand(Operand operand) {
  operands_.push_back(std::move(operand));
  return narrow<Id>(operands_.size() - 1);
}

Id ModelWriter::addTensor(Shape dims, const std::optional<QuantizationGrid>& grid) {
  // To NNAPI, a tensor with no dims is one of unknown rank.
  if (dims.empty()) dims = {1};
  if (!grid) return addOperand({OperandCode::FloatTensor, std::move(dims)});
  return addOperand({.code = OperandCode::ByteTensor,
                     .dims = std::move(dims),
                     .scale = grid->scale,
                     .zeroPoint = narrow<int32_t>(grid->zeroPoint + kByteOffset),
                     .grid = grid->whole()});
}

Id ModelWriter::addInline(OperandCode code, Shape dims, Shape words) {
  return addOperand({.code = code, .dims = std::move(dims), .words = std::move(words)});
}

Id ModelWriter::addInput(const Shape& shape, const Order& order) {
  Id id = addTensor(inOrder(shape, order), std::nullopt);
  inputs_.push_back({id, shape, order});
  return id;
}

void ModelWriter::addOutput(Id id, const Shape& shape, const Order& order) {
  // Each output must be the result of an operation of its own.
  if (!operands_[id].isComputed || std::ranges::count(outputs_, id, &Port::id) > 0)
    id = addInKind("RESHAPE"_op, {id, integers(Shape(dimsOf(id)))});
  outputs_.emplace_back(id, shape, order);
}

Id ModelWriter::pairs(const Dims& left, const Dims& right) {
  Shape words;
  for (int row = 0; row < left.size(); ++row) words.insert(words.end(), {left[row], right[row]});
  return addInline(OperandCode::IntTensor, {left.size(), 2}, words);
}

Id ModelWriter::activation() {
  Id id = integer(static_cast<int>(Activation::None));
  operands_[id].isActivation = true;
  return id;
}

Id ModelWriter::step(int64_t q, const QuantizationGrid& grid) {
  Id id = addTensor({1}, grid);
  operands_[id].words = {q + kByteOffset};
  return id;
}

Id ModelWriter::addWeight(ConstantPtr data, OperandCode code, float scale, int32_t zeroPoint) {
  Shape dims = data->type().rank() > 0 ? data->type().shape : Shape{1};
  Shape where{weights_.size(), 0, data->byteSize()};
  weights_.push_back(std::move(data));
  return addOperand({.code = code,
                     .dims = dims,
                     .scale = scale,
                     .zeroPoint = zeroPoint,
                     .source = ValueSource::Buffer,
                     .words = where});
}

Id ModelWriter::addPerChannelWeight(ConstantPtr steps, ConstantPtr scales, int channelDim) {
  Id id = addWeight(std::move(steps), OperandCode::PerChannelTensor);
  channelScales_.emplace_back(id, channelDim, weights_.size());
  weights_.push_back(std::move(scales));
  return id;
}

Id ModelWriter::add(const Operation& operation, std::vector<Id> inputs, Shape dims,
                    std::optional<QuantizationGrid> grid) {
  require(operation.level <= options_.featureLevel, Code::Internal, "{} is beyond NNAPI feature level {}",
          operation.name, options_.featureLevel);
  Id result = addTensor(std::move(dims), grid);
  operands_[result].isComputed = true;
  for (Id input : inputs) {
    if (operands_[input].isActivation) operands_[result].activation = input;
  }
  calls_.emplace_back(operation.code, std::move(inputs), result);
  return result;
}

Id ModelWriter::reshape(Id input, const Shape& dims) {
  return dims == dimsOf(input) ? input : add("RESHAPE"_op, {input, integers(dims)}, dims, gridOf(input));
}

bool ModelWriter::tryFuse(Id id, Activation activation) {
  std::optional<Id> operand = std::exchange(operands_[id].activation, std::nullopt);
  if (operand) operands_[*operand].words = {static_cast<int>(activation)};
  return operand.has_value();
}

Shape ModelWriter::serializedModel() const {
  Shape operands, values, operations, dims, payloads, indices;
  for (size_t id = 0; id < operands_.size(); ++id) {
    const Operand& operand = operands_[id];
    operands.insert(operands.end(), {static_cast<int>(operand.code), operand.dims.size(),
                                     std::bit_cast<int32_t>(operand.scale), operand.zeroPoint});
    dims.insert(dims.end(), operand.dims.begin(), operand.dims.end());
    if (operand.words.empty()) continue;
    bool isOneByte = operand.code == OperandCode::Bool || operand.grid;
    values.insert(values.end(), {id, static_cast<int>(operand.source), isOneByte ? 1 : 4 * operand.words.size()});
    payloads.insert(payloads.end(), operand.words.begin(), operand.words.end());
  }
  for (const Call& call : calls_) {
    operations.insert(operations.end(), {call.code, call.inputs.size(), 1});
    indices.insert(indices.end(), call.inputs.begin(), call.inputs.end());
    indices.emplace_back(call.result);
  }
  for (const auto* ports : {&inputs_, &outputs_}) {
    for (const Port& port : *ports) indices.emplace_back(port.id);
  }
  Shape words{kModelVersion, operands_.size(), values.size() / 3, calls_.size(), inputs_.size(), outputs_.size()};
  for (const Shape* part : {&operands, &values, &operations, &dims, &payloads, &indices})
    words.insert(words.end(), part->begin(), part->end());
  return words;
}

std::string ModelWriter::description(const Shape& words) const {
  JsonWriter json;
  auto writePort = [&](const Port& port) {
    json.key("shape").array(port.shape, [&](const Sym& size) { json.value(toString(size)); });
    json.key("order").array(port.order);
  };
  std::vector<size_t> varying;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].isConstant()) varying.push_back(i);
  }
  json.object([&] {
    json.field("feature_level", options_.featureLevel);
    json.field("preference", options_.preference);
    json.field("relax_float32", options_.relaxesFloat32);
    json.key("inputs").objects(inputs_, writePort);
    json.key("outputs").objects(outputs_, writePort);
    json.key("varying_words").objects(varying, [&](size_t position) {
      json.field("position", position);
      json.field("value", toString(words[position]));
    });
    json.key("channel_scales").objects(channelScales_, [&](const ChannelScales& scales) {
      json.field("operand", scales.operand);
      json.field("dim", scales.dim);
      json.field("weight", scales.weight);
    });
  });
  return json.text();
}

CompiledPartition ModelWriter::finish() const {
  Shape words = serializedModel();
  std::string text = description(words);
  text.resize(alignUp(text.size(), 4), ' ');

  CompiledPartition result;
  appendScalar(result.blob, BlobHeader{BlobHeader::kMagic, BlobHeader::kVersion, narrow<uint32_t>(weights_.size()),
                                       narrow<uint32_t>(text.size())});
  for (const ConstantPtr& weight : weights_) {
    result.weights.push_back({weight, result.blob.size()});
    result.blob.resize(result.blob.size() + kContentKeyLength);
  }
  result.blob.insert(result.blob.end(), text.begin(), text.end());
  for (const Sym& word : words) appendScalar(result.blob, word.isConstant() ? narrow<int32_t>(word.fixed()) : 0);
  return result;
}

}  // namespace ptec::nnapi
