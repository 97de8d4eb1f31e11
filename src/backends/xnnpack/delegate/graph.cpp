#include "cpu/graph.h"

#include <unordered_map>

#include "runtime/flat.h"

namespace ptec::xnn::run {
namespace {

constexpr uint32_t kNoValue = 0xFFFFFFFF, kInputFlag = 1, kOutputFlag = 2;

template <class... T>
void expect(bool holds, fmt::format_string<T...> pattern, T&&... arguments) {
  if (!holds) fail(Code::Format, "an XNNPACK graph is damaged: {}", format(pattern, std::forward<T>(arguments)...));
}

int bitsOf(DataType dtype) {
  using enum DataType;
  switch (dtype) {
    case F32:
    case Int32:
    case QInt32:
    case QCInt32: return 32;
    case F16: return 16;
    case QInt8:
    case QUInt8:
    case QCInt8:
    case QDInt8: return 8;
    case QCInt4:
    case QBInt4: return 4;
    default: fail(Code::Unsupported, "the XNNPACK data type {} is not supported", static_cast<int>(dtype));
  }
}

Quantization quantizationOf(DataType dtype) {
  using enum DataType;
  if (dtype == QInt8 || dtype == QUInt8 || dtype == QInt32) return Quantization::PerTensor;
  if (dtype == QCInt8 || dtype == QCInt32 || dtype == QCInt4) return Quantization::PerChannel;
  if (dtype == QDInt8) return Quantization::PerToken;
  return dtype == QBInt4 ? Quantization::PerGroup : Quantization::NONE;
}

class Decoder {
 public:
  Decoder(Graph& graph, const FileRange& blob, const NamedData* weights) : graph_(graph), weights_(weights) {
    constexpr uint64_t kHeaderSize = 30;
    Blob header = subrange(blob, 0, kHeaderSize).read();
    expect(header.text().substr(4, 4) == "XH00", "it has no header");
    auto field = [&](uint64_t offset) { return readScalar<uint32_t>(header.bytes(), offset); };
    Blob buffer = subrange(blob, field(10), field(14)).read().aligned(8);
    const auto& root = flat::verifiedRoot<xnn::Graph>(buffer, blob.source->name());
    constantBytes_ = subrange(blob, field(18), readScalar<uint64_t>(header.bytes(), 22));
    constants_ = flat::items(root.constants());
    for (const xnn::Value* value : flat::items(root.values())) addValue(*value);
    arrangeArguments();
    for (const xnn::Node* node : flat::items(root.nodes())) addNode(*node);
    for (int output : graph.outputs) expect(isWritten_[output], "an output is never written");
  }

 private:
  FileRange constant(uint32_t index, uint64_t bytes) const {
    const Constant& entry = *flat::at(constants_, index, "constant");
    if (!entry.key() || entry.key()->size() == 0) return subrange(constantBytes_, entry.offset(), bytes);
    return subrange((*weights_)[entry.key()->string_view()], 0, bytes);
  }

  template <class Table>
  Blob scalesOf(const Table& table, int64_t count, DType dtype) const {
    if (!weights_) return {};
    uint64_t bytes = byteCount(dtype, {count});
    if (table.scale_constant() != 0) return constant(table.scale_constant(), bytes).read().aligned(sizeof(float));
    std::vector<float> listed = flat::items(table.scales());
    expect(std::ssize(listed) >= count, "a weight has too few scales");
    Buffer scales(bytes);
    convertElements(DType::F32, listed.data(), 1, dtype, scales.data(), count);
    return scales;
  }

  Scaling decodeScaling(const QuantizedTensor& in, const Dims& sizes) const {
    Scaling scaling{in.quantization_type()};
    flat::requirePresent(in.quantization(), "a tensor's quantization");
    if (const auto* whole = in.quantization_as_PerTensor()) {
      scaling.scale = whole->scale();
      scaling.zeroPoint = whole->zero_point();
    } else if (const auto* channels = in.quantization_as_PerChannel()) {
      scaling.channelDim = flat::checkedIndex(channels->channel_dim(), sizes.size(), "dim");
      scaling.scales = scalesOf(*channels, sizes[scaling.channelDim], DType::F32);
    } else if (const auto* groups = in.quantization_as_PerGroup()) {
      scaling.groupSize = groups->group_size();
      expect(
          sizes.size() == 2 && groups->channel_dim() == 0 && scaling.groupSize > 0 && sizes[1] % scaling.groupSize == 0,
          "{} cannot be cut into groups of {}", sizes, scaling.groupSize);
      scaling.scales = scalesOf(*groups, sizes.product() / scaling.groupSize, DType::BF16);
    } else if (const auto* tokens = in.quantization_as_PerToken()) {
      scaling.rowDims = flat::checkedIndex(tokens->row_dims(), sizes.size() + 1, "dim");
    }
    return scaling;
  }

  void addValue(const xnn::Value& in) {
    const QuantizedTensor* quantized = in.content_as_QuantizedTensor();
    const xnn::Tensor& tensor = flat::present(quantized ? quantized->tensor() : in.content_as_Tensor(), "a tensor");
    // The packed form is only another layout, which XNNPACK picks for itself.
    Value value{tensor.dtype() == DataType::QPInt8 ? DataType::QDInt8 : tensor.dtype(), flat::dims(tensor.dims())};
    expect(value.sizes.size() <= kMaxDims, "a tensor has {} dims", value.sizes.size());
    uint64_t bytes = value.bytes(value.sizes);
    if (quantized) value.scaling = decodeScaling(*quantized, value.sizes);
    expect(value.scaling.kind == quantizationOf(value.dtype), "a tensor's quantization does not suit its type");
    auto index = static_cast<int>(graph_.values.size());
    bool isConstant = tensor.constant() != 0, isInput = tensor.flags() == kInputFlag;
    if (isConstant && weights_) value.contents = constant(tensor.constant(), bytes);
    if (tensor.flags() != 0) {
      expect(!isConstant && (isInput || tensor.flags() == kOutputFlag), "a tensor has the flags {}", tensor.flags());
      (isInput ? graph_.inputs : graph_.outputs).push_back(index);
      value.argument = static_cast<int>(tensor.external_id());
    }
    expect(positions_.emplace(tensor.id(), index).second, "two tensors have the id {}", tensor.id());
    isWritten_.push_back(isConstant || isInput);
    graph_.values.push_back(std::move(value));
  }

  /// There may be gaps: the exporter passes inputs that the graph does not use, and gives those no value.
  void arrangeArguments() {
    expect(!graph_.outputs.empty(), "it has no outputs");
    int next = 0;
    for (std::vector<int>* list : {&graph_.inputs, &graph_.outputs}) {
      std::ranges::sort(*list, {}, [&](int index) { return graph_.values[index].argument; });
      for (int index : *list) {
        int argument = graph_.values[index].argument;
        expect(argument >= next && argument < kMaxArguments, "its arguments are out of order");
        next = argument + 1;
      }
    }
  }

  int position(uint32_t id) const {
    auto found = positions_.find(id);
    expect(found != positions_.end(), "there is no tensor {}", id);
    return found->second;
  }

  void connect(Node& node, std::initializer_list<uint32_t> inputs, uint32_t output, uint32_t flags) const {
    for (uint32_t id : inputs) node.inputs.push_back(position(id));
    node.outputs.push_back(position(output));
    node.flags = flags;
  }

  template <class Table>
  const Table& connectOne(Node& node, const void* operation) const {
    const auto& in = *static_cast<const Table*>(operation);
    connect(node, {in.input()}, in.output(), in.flags());
    if constexpr (requires { in.filter(); }) {
      node.inputs.push_back(position(in.filter()));
      if (in.bias() != kNoValue) node.inputs.push_back(position(in.bias()));
    }
    if constexpr (requires { in.stride_height(); }) {
      node.rows = {in.kernel_height(), in.stride_height(), in.dilation_height(), in.pad_top(), in.pad_bottom()};
      node.columns = {in.kernel_width(), in.stride_width(), in.dilation_width(), in.pad_left(), in.pad_right()};
    }
    return in;
  }

  void decodeConvolution(Node& node, const void* operation) const {
    const auto& in = connectOne<Convolution>(node, operation);
    node.groups = in.groups();
    node.groupInputs = in.group_inputs();
    node.groupOutputs = in.group_outputs();
    node.rows.extra = in.extra_height();
    node.columns.extra = in.extra_width();
  }

  void decodeConcatenation(Node& node, const void* operation, size_t count) const {
    const auto& in = *static_cast<const Concatenate*>(operation);
    std::array ids{in.input1(), in.input2(), in.input3(), in.input4(), in.input5()};
    connect(node, {}, in.output(), in.flags());
    for (uint32_t id : std::span(ids).first(count)) node.inputs.push_back(position(id));
    node.sizes = {static_cast<int32_t>(in.axis())};
  }

  void decodeOperation(Node& node, const void* operation) const {
    using Kind = Operation;
    switch (node.kind) {
      case Kind::Add:
      case Kind::Subtract:
      case Kind::Multiply:
      case Kind::Divide:
      case Kind::Minimum:
      case Kind::Maximum:
      case Kind::Prelu:
      case Kind::BatchMatrixMultiply: {
        const auto& in = *static_cast<const Binary*>(operation);
        return connect(node, {in.left(), in.right()}, in.output(), in.flags());
      }
      case Kind::FullyConnected: connectOne<FullyConnected>(node, operation); return;
      case Kind::Convolution:
      case Kind::DepthwiseConvolution:
      case Kind::TransposedConvolution: return decodeConvolution(node, operation);
      case Kind::MaxPool: connectOne<Pool>(node, operation); return;
      case Kind::AveragePool:
        connectOne<Pool>(node, operation);
        node.rows.dilation = node.columns.dilation = 1;
        return;
      case Kind::ArgMaxPool: {
        const auto& in = connectOne<ArgMaxPool>(node, operation);
        node.rows = {in.kernel_height(), in.kernel_height(), 1, in.pad_top(), in.pad_bottom()};
        node.columns = {in.kernel_width(), in.kernel_width(), 1, in.pad_left(), in.pad_right()};
        return node.outputs.push_back(position(in.indices()));
      }
      case Kind::Transpose: node.sizes = flat::dims(connectOne<Transpose>(node, operation).permutation()); return;
      case Kind::Reshape: node.sizes = flat::dims(connectOne<Reshape>(node, operation).sizes()); return;
      case Kind::ResizeBilinear: {
        const auto& in = connectOne<ResizeBilinear>(node, operation);
        node.sizes = {in.height(), in.width()};
        return;
      }
      case Kind::Pad: {
        const auto& in = connectOne<Pad>(node, operation);
        node.offsets = flat::dims(in.before());
        node.sizes = flat::dims(in.after());
        node.factor = in.value();
        return;
      }
      case Kind::Slice: {
        const auto& in = connectOne<Slice>(node, operation);
        node.offsets = flat::dims(in.offsets());
        node.sizes = flat::dims(in.sizes());
        return;
      }
      case Kind::Concatenate2: return decodeConcatenation(node, operation, 2);
      case Kind::Concatenate3: return decodeConcatenation(node, operation, 3);
      case Kind::Concatenate4: return decodeConcatenation(node, operation, 4);
      case Kind::Concatenate5: return decodeConcatenation(node, operation, 5);
      case Kind::LeakyRelu:
      case Kind::Elu: node.factor = connectOne<UnaryWithFactor>(node, operation).factor(); return;
      default: connectOne<Unary>(node, operation);
    }
  }

  /// ExecuTorch ignores the bounds of the other kinds.
  static bool takesBounds(Operation kind) {
    using enum Operation;
    constexpr std::array kOthers{AveragePool, MaxPool, GlobalAveragePool, Add, Subtract, Multiply, Divide, Clamp};
    return hasFilter(kind) || std::ranges::count(kOthers, kind) > 0;
  }

  void addNode(const xnn::Node& in) {
    Node node{in.operation_type()};
    require(node.kind != Operation::NONE && node.kind != Operation::Attention && node.kind <= Operation::MAX,
            Code::Unsupported, "the XNNPACK node kind {} is not supported; convert the model with `ptec convert`",
            static_cast<int>(node.kind));
    flat::requirePresent(in.operation(), "a node's content");
    decodeOperation(node, in.operation());
    if (in.bounds() && takesBounds(node.kind)) {
      node.min = in.bounds()->min();
      node.max = in.bounds()->max();
      expect(node.min <= node.max, "a node is clamped to [{}, {}]", node.min, node.max);
    }
    for (int input : node.inputs) expect(isWritten_[input], "a tensor is read before it is written");
    for (int output : node.outputs) {
      expect(!isWritten_[output], "a tensor is written twice");
      isWritten_[output] = true;
    }
    // The exporter declares these indices to be floats.
    if (node.kind == Operation::ArgMaxPool) graph_.values[node.outputs[1]].dtype = DataType::Int32;
    graph_.nodes.push_back(std::move(node));
  }

  static constexpr int kMaxArguments = 4096;

  Graph& graph_;
  const NamedData* weights_;
  FileRange constantBytes_;
  std::vector<const Constant*> constants_;
  std::unordered_map<uint32_t, int> positions_;
  std::vector<bool> isWritten_;
};

/// Float16 weights of a float32 layer, read as float32.
class WidenedHalves final : public Source {
 public:
  explicit WidenedHalves(FileRange halves) : Source(halves.source->name()), halves_(std::move(halves)) {}
  uint64_t size() const override { return 2 * halves_.size; }

 private:
  Blob readInside(uint64_t offset, size_t size) const override {
    Blob narrow = subrange(halves_, offset / 2, size / 2).read().aligned(sizeof(Half));
    Buffer wide(size);
    convertElements(DType::F16, narrow.data(), 1, DType::F32, wide.data(), static_cast<int64_t>(size / sizeof(float)));
    return wide;
  }

  FileRange halves_;
};

}  // namespace

uint64_t Value::bytes(const Dims& actual) const {
  int bits = bitsOf(dtype);
  if (bits >= 8) return byteCount(DType::U8, {actual.product(), bits / 8});
  // Each row of 4-bit weights starts on a whole byte.
  return actual.empty() ? 1 : byteCount(DType::U8, {actual.product(0, actual.size() - 1), (actual.back() + 1) / 2});
}

Graph::Graph(const FileRange& blob, const NamedData* weights) {
  Decoder decoder(*this, blob, weights);
  for (const Node& node : nodes) {
    if (!hasFilter(node.kind) || values[node.inputs[0]].dtype != DataType::F32) continue;
    Value& filter = values[node.inputs[1]];
    if (filter.dtype != DataType::F16 || !filter.contents) continue;
    filter.dtype = DataType::F32;
    filter.contents = {std::make_shared<WidenedHalves>(*filter.contents), 0, 2 * filter.contents->size};
  }
}

void Graph::bindConstants(const std::map<size_t, TensorPlan>& constants, const NamedData& weights) {
  std::vector<bool> isPacked(values.size());
  for (const Node& node : nodes) {
    if (node.kind == Operation::BatchMatrixMultiply) isPacked[node.inputs[1]] = true;
  }
  for (int index : inputs) {
    Value& value = values[index];
    auto found = constants.find(value.argument);
    if (found == constants.end() || (value.sizes.product() != 1 && !isPacked[index])) continue;
    const TensorPlan& given = found->second;
    if (value.dtype != DataType::F32 || given.dtype != DType::F32 || !given.order.empty() ||
        given.bytes() != value.bytes(value.sizes))
      continue;
    value.contents = given.externalKey ? weights.contentsOf(given) : given.contents;
    value.argument = Value::kInternal;
  }
  std::erase_if(inputs, [&](int index) { return values[index].contents.has_value(); });
}

bool Graph::hasConstantWeights(const Node& node) const {
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](int value) { return values[value].contents.has_value(); });
}

bool isConvolution(Operation kind) {
  return kind == Operation::Convolution || kind == Operation::DepthwiseConvolution ||
         kind == Operation::TransposedConvolution;
}

}  // namespace ptec::xnn::run
