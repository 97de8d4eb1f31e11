#include "backends/xnnpack/delegate/half_weights.h"

#include <cmath>

namespace ptec::xnn {
namespace {

using cpu::OpKind;
using cpu::TensorId;
using ChannelFactors = HalfWidening::ChannelFactors;

/// 16-bit floats, read as float32 and scaled.
class WidenedHalves final : public Source {
 public:
  WidenedHalves(FileRange halves, DType dtype, ChannelFactors scaling)
      : Source(halves.source->name()), halves_(std::move(halves)), dtype_(dtype), scaling_(std::move(scaling)) {}
  uint64_t size() const override { return 2 * halves_.size; }

 private:
  Blob readInside(uint64_t offset, size_t size) const override {
    Blob narrow = halves_.source->read(halves_.offset + offset / 2, size / 2).aligned(sizeof(Half));
    Buffer wide(size);
    auto* values = reinterpret_cast<float*>(wide.data());
    auto first = static_cast<int64_t>(offset / sizeof(float)), count = static_cast<int64_t>(size / sizeof(float));
    convertElements(dtype_, narrow.data(), 1, DType::F32, values, count);
    if (scaling_.factors.empty()) return wide;
    for (int64_t i = 0; i < count;) {
      int64_t run = (first + i) / scaling_.run;
      float factor = scaling_.factors[run % std::ssize(scaling_.factors)];
      for (int64_t end = std::min((run + 1) * scaling_.run - first, count); i < end; ++i) values[i] *= factor;
    }
    return wide;
  }

  FileRange halves_;
  DType dtype_;
  ChannelFactors scaling_;
};

TensorId addTensor(cpu::Subgraph& graph, const Dims& sizes, std::optional<FileRange> contents = {}) {
  graph.tensors.push_back({.sizes = sizes, .contents = std::move(contents)});
  return static_cast<TensorId>(graph.tensors.size() - 1);
}

std::vector<float> floatsIn(const FileRange& range) {
  std::vector<float> values(range.size / sizeof(float));
  std::ranges::copy(range.read().bytes(), reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

/// Follows the result of a layer through the sums and products with a constant for each channel.
class ChannelArithmetic {
 public:
  ChannelArithmetic(cpu::Subgraph& graph, HalfWidening::FindConstant findConstant)
      : graph_(graph), findConstant_(findConstant), readers_(graph.tensors.size()) {
    for (cpu::Operation& op : graph.operations) {
      for (TensorId id : op.inputs) readers_[id].push_back(&op);
    }
  }

  /// If an operation of `kind` is all that reads `result`, makes it pass its input on, and gives its constant.
  /// Then `result` is that operation's.
  std::vector<float> take(OpKind kind, TensorId& result, int64_t channels) {
    TensorId input = result;
    cpu::Operation* op = onlyReaderOf(input, channels);
    while (op && op->isAlias()) {
      input = op->output();
      op = onlyReaderOf(input, channels);
    }
    if (!op || op->kind != kind || graph_.tensors[op->output()].dtype != cpu::DataType::F32) return {};
    const cpu::TensorInfo& operand = graph_.tensors[op->inputs[op->inputs[0] == input ? 1 : 0]];
    int64_t count = operand.sizes.product();
    bool isPerChannel = count == 1 || (count == channels && operand.sizes.back() == channels);
    if (!isPerChannel || operand.sizes.size() > graph_.tensors[input].sizes.size()) return {};
    std::optional<FileRange> contents = findConstant_(operand);
    if (!contents) return {};
    std::vector<float> values = floatsIn(*contents);
    // A larger number could overflow in a weight, or swallow a sum that starts from it.
    float limit = kind == OpKind::Multiply ? 0x1p20F : 64;
    if (!std::ranges::all_of(values, [&](float value) { return std::abs(value) <= limit; })) return {};

    values.resize(channels, values[0]);
    op->kind = op->isBounded() ? OpKind::Clamp : OpKind::Copy;
    op->inputs = {input};
    result = op->isBounded() ? kEnded : op->output();
    return values;
  }

 private:
  static constexpr TensorId kEnded = -1;

  cpu::Operation* onlyReaderOf(TensorId id, int64_t channels) const {
    if (id == kEnded || readers_[id].size() != 1) return nullptr;
    const cpu::TensorInfo& tensor = graph_.tensors[id];
    bool isInternal = tensor.argument == cpu::TensorInfo::kInternal && tensor.dtype == cpu::DataType::F32;
    return isInternal && !tensor.sizes.empty() && tensor.sizes.back() == channels ? readers_[id][0] : nullptr;
  }

  cpu::Subgraph& graph_;
  HalfWidening::FindConstant findConstant_;
  std::vector<std::vector<cpu::Operation*>> readers_;
};

/// Gives `layer` the bias `bias * factors + shifts`. There may be no shifts.
void foldIntoBias(cpu::Subgraph& graph, cpu::Operation& layer, std::span<const float> factors,
                  std::span<const float> shifts) {
  size_t channels = factors.size();
  std::vector<float> bias(channels);
  if (layer.hasBias()) bias = floatsIn(*graph.tensors[layer.inputs[2]].contents);
  for (size_t i = 0; i < factors.size(); ++i) bias[i] *= factors[i];
  for (size_t i = 0; i < shifts.size(); ++i) bias[i] += shifts[i];
  Buffer bytes = Buffer::copyOf({reinterpret_cast<const uint8_t*>(bias.data()), channels * sizeof(float)});
  FileRange contents{memorySource("a bias", std::move(bytes)), 0, channels * sizeof(float)};
  layer.inputs.resize(2);
  layer.inputs.push_back(addTensor(graph, {std::ssize(bias)}, contents));
}

}  // namespace

TensorId HalfWidening::addWidened(cpu::Subgraph& graph, TensorId constant, const ChannelFactors& scaling) {
  cpu::TensorInfo narrow = graph.tensors[constant];
  const FileRange& halves = *narrow.contents;
  SourcePtr& source = widened_[{halves.source, halves.offset, halves.size, narrow.dtype, scaling}];
  DType dtype = narrow.dtype == cpu::DataType::F16 ? DType::F16 : DType::BF16;
  if (!source) source = std::make_shared<WidenedHalves>(halves, dtype, scaling);
  TensorId wide = addTensor(graph, narrow.sizes, FileRange{source, 0, source->size()});
  graph.tensors[wide].narrow = {narrow.dtype, halves, scaling.factors};
  return wide;
}

void HalfWidening::widenBFloats(cpu::Subgraph& graph) {
  auto isBFloat = [&](TensorId id) { return graph.tensors[id].dtype == cpu::DataType::BF16; };
  std::vector<cpu::Operation> operations;
  auto convert = [&](TensorId from, TensorId to) {
    operations.push_back({.kind = OpKind::Convert, .inputs = {from}, .outputs = {to}});
  };
  std::map<TensorId, TensorId> twins;
  auto twinOf = [&](TensorId id) {
    auto [found, isNew] = twins.try_emplace(id);
    if (!isNew) return found->second;
    bool isConstant = graph.tensors[id].contents.has_value();
    found->second = isConstant ? addWidened(graph, id) : addTensor(graph, Dims(graph.tensors[id].sizes));
    if (!isConstant) convert(id, found->second);
    return found->second;
  };

  for (cpu::Operation& op : graph.operations) {
    for (TensorId& id : op.inputs) id = isBFloat(id) ? twinOf(id) : id;
    TensorId result = op.output();
    bool convertsFloats = op.kind == OpKind::Convert && graph.tensors[op.inputs[0]].dtype == cpu::DataType::F32;
    if (convertsFloats && graph.tensors[result].dtype == cpu::DataType::F32) op.kind = OpKind::Copy;
    // A conversion to bfloat16 is a rounding that the model asked for.
    bool isWidened = isBFloat(result) && !convertsFloats;
    if (isWidened) op.outputs[0] = twins[result] = addTensor(graph, Dims(graph.tensors[result].sizes));
    operations.push_back(op);
    if (isWidened && graph.tensors[result].argument != cpu::TensorInfo::kInternal) convert(op.output(), result);
  }
  graph.operations = std::move(operations);
}

void HalfWidening::widenFilters(cpu::Subgraph& graph, FindConstant findConstant) {
  auto isHalfConstant = [&](TensorId id) {
    return graph.tensors[id].dtype == cpu::DataType::F16 && graph.tensors[id].contents;
  };
  ChannelArithmetic arithmetic(graph, findConstant);
  for (cpu::Operation& op : graph.operations) {
    if (!hasFilter(op.kind) || graph.tensors[op.inputs[0]].dtype != cpu::DataType::F32) continue;
    if (!isHalfConstant(op.inputs[1])) continue;
    if (op.hasBias() && isHalfConstant(op.inputs[2])) op.inputs[2] = addWidened(graph, op.inputs[2]);

    Dims sizes = graph.tensors[op.inputs[1]].sizes;
    bool hasChannelsLast = op.kind == OpKind::DepthwiseConvolution || op.transposesWeights;
    int64_t channels = sizes.product() == 0 || sizes.empty() ? 0 : sizes[hasChannelsLast ? sizes.size() - 1 : 0];
    const cpu::TensorInfo* bias = op.hasBias() ? &graph.tensors[op.inputs[2]] : nullptr;
    bool hasPlainBias = !bias || (bias->contents && bias->dtype == cpu::DataType::F32 && bias->sizes == Dims{channels});
    ChannelFactors scaling;
    if (channels > 0 && hasPlainBias && !op.isBounded()) {
      TensorId result = op.output();
      scaling = {arithmetic.take(OpKind::Multiply, result, channels), hasChannelsLast ? 1 : sizes.product() / channels};
      if (!scaling.factors.empty())
        foldIntoBias(graph, op, scaling.factors, arithmetic.take(OpKind::Add, result, channels));
    }
    op.inputs[1] = addWidened(graph, op.inputs[1], scaling);
  }
}

}  // namespace ptec::xnn
