#include "backends/xnnpack/delegate/operators.h"

#include "backends/xnnpack/delegate/weights_cache.h"
#include "support/checked.h"

namespace ptec::xnn {
namespace {

using cpu::OpKind;
using cpu::TensorId;

template <auto destroy>
struct Deleter {
  void operator()(auto* handle) const { destroy(handle); }
};

void checkStatus(xnn_status status, std::string_view name) {
  require(status != xnn_status_out_of_memory, Code::Memory, "out of memory in XNNPACK's {}", name);
  require(status != xnn_status_unsupported_hardware, Code::Unsupported,
          "XNNPACK cannot run this {} on this processor; convert the model in float32, or with --backend portable",
          name);
  require(status == xnn_status_success, Code::Unsupported, "XNNPACK refuses this {} (status {})", name,
          static_cast<int>(status));
}

/// Sizes as XNNPACK takes them.
struct XnnSizes {
  explicit XnnSizes(const Dims& dims) : count(dims.size()) {
    require(count <= cpu::kMaxDims, Code::Unsupported, "XNNPACK takes at most {} dims, not {}", cpu::kMaxDims, count);
    for (size_t d = 0; d < count; ++d) items[d] = narrow<size_t>(dims[static_cast<int64_t>(d)]);
  }
  const size_t* data() const { return items.data(); }

  size_t count;
  std::array<size_t, cpu::kMaxDims> items{};
};

xnn_datatype xnnType(cpu::DataType dtype) {
  using enum cpu::DataType;
  switch (dtype) {
    case F32: return xnn_datatype_fp32;
    case F16: return xnn_datatype_fp16;
    case BF16: return xnn_datatype_bf16;
    case Int32: return xnn_datatype_int32;
    case QInt8: return xnn_datatype_qint8;
    case QUInt8: return xnn_datatype_quint8;
    case QInt32: return xnn_datatype_qint32;
    case QCInt8: return xnn_datatype_qcint8;
    case QCInt32: return xnn_datatype_qcint32;
    case QCInt4: return xnn_datatype_qcint4;
    case QBInt4: return xnn_datatype_qbint4;
    case QDInt8: return xnn_datatype_qdint8;
  }
  __builtin_unreachable();
}

/// How XNNPACK is told of one tensor.
struct TensorRole {
  /// A weight's elements.
  const void* data = nullptr;
  uint32_t externalId = XNN_INVALID_VALUE_ID;
  uint32_t flags = 0;
};

xnn_status defineTensor(xnn_subgraph_t graph, const cpu::TensorInfo& tensor, const TensorRole& role, uint32_t* id) {
  const auto& [data, externalId, flags] = role;
  const cpu::QuantizationParams& q = tensor.quantization;
  xnn_datatype type = xnnType(tensor.dtype);
  XnnSizes sizes(tensor.sizes);
  // 4-bit weights are stored plus 8.
  int32_t weightZero = type == xnn_datatype_qcint4 || type == xnn_datatype_qbint4 ? 8 : 0;
  using enum cpu::DataType;
  switch (tensor.dtype) {
    case F32:
    case F16:
    case BF16:
    case Int32: return xnn_define_tensor_value(graph, type, sizes.count, sizes.data(), data, externalId, flags, id);
    case QInt8:
    case QUInt8:
    case QInt32:
      return xnn_define_quantized_tensor_value(graph, type, q.zeroPoint, q.scale, sizes.count, sizes.data(), data,
                                               externalId, flags, id);
    case QCInt8:
    case QCInt32:
    case QCInt4:
      return xnn_define_channelwise_quantized_tensor_value_v2(
          graph, type, weightZero, reinterpret_cast<const float*>(q.scales.data()), sizes.count, q.channelDim,
          sizes.data(), data, externalId, flags, id);
    case QBInt4:
      return xnn_define_blockwise_quantized_tensor_value(
          graph, type, weightZero, reinterpret_cast<const uint16_t*>(q.scales.data()), sizes.count, /*channel_dim=*/0,
          q.groupSize, sizes.data(), data, externalId, flags, id);
    case QDInt8:
      return xnn_define_dynamically_quantized_tensor_value(graph, type, sizes.count, q.rowDims, sizes.data(),
                                                           externalId, flags, id);
  }
  __builtin_unreachable();
}

std::optional<xnn_unary_operator> unaryOperator(OpKind kind) {
  using enum OpKind;
  switch (kind) {
    case Abs: return xnn_unary_abs;
    case Ceiling: return xnn_unary_ceiling;
    case Clamp: return xnn_unary_clamp;
    case Convert: return xnn_unary_convert;
    case Cos: return xnn_unary_cosine;
    case Elu: return xnn_unary_elu;
    case Exp: return xnn_unary_exp;
    case Floor: return xnn_unary_floor;
    case Gelu: return xnn_unary_gelu;
    case Hardswish: return xnn_unary_hardswish;
    case LeakyRelu: return xnn_unary_leaky_relu;
    case Log: return xnn_unary_log;
    case Negate: return xnn_unary_negate;
    case ReciprocalSquareRoot: return xnn_unary_reciprocal_square_root;
    case Sigmoid: return xnn_unary_sigmoid;
    case Sin: return xnn_unary_sine;
    case Square: return xnn_unary_square;
    case SquareRoot: return xnn_unary_square_root;
    case Tanh: return xnn_unary_tanh;
    default: return std::nullopt;
  }
}

std::optional<xnn_binary_operator> binaryOperator(OpKind kind) {
  using enum OpKind;
  switch (kind) {
    case Add: return xnn_binary_add;
    case Divide: return xnn_binary_divide;
    case Maximum: return xnn_binary_maximum;
    case Minimum: return xnn_binary_minimum;
    case Multiply: return xnn_binary_multiply;
    case Prelu: return xnn_binary_prelu;
    case Subtract: return xnn_binary_subtract;
    default: return std::nullopt;
  }
}

uint32_t flagsOf(const cpu::Operation& op) {
  uint32_t flags = 0;
  if (op.transposesWeights) flags |= XNN_FLAG_TRANSPOSE_WEIGHTS;
  if (op.keepsDims) flags |= XNN_FLAG_KEEP_DIMS;
  if (op.alignsCorners) flags |= XNN_FLAG_ALIGN_CORNERS;
  if (op.alignsStarts) flags |= XNN_FLAG_TENSORFLOW_LEGACY_MODE;
  return flags;
}

/// `in` and `out` hold XNNPACK's ids for the operation's tensors. A missing bias is `XNN_INVALID_VALUE_ID`.
xnn_status defineNode(xnn_subgraph_t graph, const cpu::Operation& op, std::span<const uint32_t> in,
                      std::span<const uint32_t> out) {
  uint32_t flags = flagsOf(op);
  if (std::optional<xnn_unary_operator> unary = unaryOperator(op.kind)) {
    xnn_unary_params params{.clamp = {op.min, op.max}};
    if (op.kind == OpKind::Elu) params.elu = {op.factor};
    if (op.kind == OpKind::LeakyRelu) params.leaky_relu = {op.factor};
    return xnn_define_unary(graph, *unary, &params, in[0], out[0], flags);
  }
  if (std::optional<xnn_binary_operator> binary = binaryOperator(op.kind)) {
    xnn_binary_params bounds{op.min, op.max};
    return xnn_define_binary(graph, *binary, &bounds, in[0], in[1], out[0], flags);
  }
  const cpu::Window &h = op.rows, &w = op.columns;
  // A concatenation keeps its axis in `sizes`, and that may be negative.
  bool isNegativeAxis = op.sizes.size() == 1 && op.sizes[0] < 0;
  XnnSizes sizes(isNegativeAxis ? Dims() : op.sizes);
  XnnSizes offsets(op.offsets);
  auto axis = static_cast<int32_t>(op.sizes[0]);
  using enum OpKind;
  switch (op.kind) {
    case FullyConnected: return xnn_define_fully_connected(graph, op.min, op.max, in[0], in[1], in[2], out[0], flags);
    case BatchMatrixMultiply: return xnn_define_batch_matrix_multiply(graph, in[0], in[1], out[0], flags);
    case Convolution:
      return xnn_define_convolution_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.kernel, w.kernel,
                                       h.stride, w.stride, h.dilation, w.dilation, op.groups, op.groupInputs,
                                       op.groupOutputs, op.min, op.max, in[0], in[1], in[2], out[0], flags);
    case DepthwiseConvolution:
      return xnn_define_depthwise_convolution_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.kernel,
                                                 w.kernel, h.stride, w.stride, h.dilation, w.dilation, op.groupOutputs,
                                                 op.groups, op.min, op.max, in[0], in[1], in[2], out[0], flags);
    case TransposedConvolution:
      return xnn_define_deconvolution_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.outputPadding,
                                         w.outputPadding, h.kernel, w.kernel, h.stride, w.stride, h.dilation,
                                         w.dilation, op.groups, op.groupInputs, op.groupOutputs, op.min, op.max, in[0],
                                         in[1], in[2], out[0], flags);
    case MaxPool:
      return xnn_define_max_pooling_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.kernel, w.kernel,
                                       h.stride, w.stride, h.dilation, w.dilation, op.min, op.max, in[0], out[0],
                                       flags);
    case AveragePool:
      return xnn_define_average_pooling_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.kernel, w.kernel,
                                           h.stride, w.stride, op.min, op.max, in[0], out[0], flags);
    case ArgMaxPool:
      return xnn_define_argmax_pooling_2d(graph, h.padBefore, w.padAfter, h.padAfter, w.padBefore, h.kernel, w.kernel,
                                          in[0], out[0], out[1], flags);
    case GlobalAveragePool:
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Its successor takes no bounds.
      return xnn_define_global_average_pooling_2d(graph, op.min, op.max, in[0], out[0], flags);
#pragma GCC diagnostic pop
    case ResizeBilinear:
      return xnn_define_static_resize_bilinear_2d(graph, sizes.items[0], sizes.items[1], in[0], out[0], flags);
    case Softmax: return xnn_define_softmax(graph, in[0], out[0], flags);
    case Transpose: return xnn_define_static_transpose(graph, sizes.count, sizes.data(), in[0], out[0], flags);
    case Pad:
      return xnn_define_static_constant_pad(graph, offsets.data(), sizes.data(), op.factor, in[0], out[0], flags);
    case Slice: return xnn_define_static_slice(graph, sizes.count, offsets.data(), sizes.data(), in[0], out[0], flags);
    case Concatenate2: return xnn_define_concatenate2(graph, axis, in[0], in[1], out[0], flags);
    case Concatenate3: return xnn_define_concatenate3(graph, axis, in[0], in[1], in[2], out[0], flags);
    case Concatenate4: return xnn_define_concatenate4(graph, axis, in[0], in[1], in[2], in[3], out[0], flags);
    case Concatenate5: return xnn_define_concatenate5(graph, axis, in[0], in[1], in[2], in[3], in[4], out[0], flags);
    default: return xnn_status_unsupported_parameter;
  }
}

/// Whether XNNPACK packs input `position` of `op` once, and has no more use for its bytes.
bool isPacked(const cpu::Subgraph& graph, const cpu::Operation& op, size_t position) {
  bool packsWeights = hasFilter(op.kind) || (op.kind == OpKind::BatchMatrixMultiply &&
                                             graph.tensors[op.inputs[1]].dtype != cpu::DataType::F16);
  return packsWeights && position > 0 && graph.hasConstantWeights(op);
}

/// The dim of a weight along which XNNPACK expects its scales.
int channelDimOf(const cpu::Operation& op, const cpu::TensorInfo& weight) {
  bool isLast =
      op.kind == OpKind::DepthwiseConvolution || op.kind == OpKind::BatchMatrixMultiply || op.transposesWeights;
  return isLast ? weight.sizes.size() - 1 : 0;
}

bool takesInput(const cpu::Subgraph& graph, const cpu::Operation& op, size_t position) {
  const cpu::TensorInfo& input = graph.tensors[op.inputs[position]];
  bool isWeight = isPacked(graph, op, position);
  if (input.quantization.scales.data()) return isWeight && input.quantization.channelDim == channelDimOf(op, input);
  if (isWeight || op.kind == OpKind::Convert || input.dtype == graph.tensors[op.output()].dtype) return true;
  return position == 0 && input.dtype == cpu::DataType::QDInt8 && isPacked(graph, op, 1);
}

/// Refuses the types that XNNPACK would take for granted.
void checkTypes(const cpu::Subgraph& graph, const cpu::Operation& op) {
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    require(takesInput(graph, op, i), Code::Unsupported, "XNNPACK's {} cannot make {} from {}", toString(op.kind),
            toString(graph.tensors[op.output()].dtype), toString(graph.tensors[op.inputs[i]].dtype));
  }
}

/// Owns runtimes, and deletes the newest first. XNNPACK looks for each in a list of its workspace's users, which starts
/// with the newest, so any other order takes quadratic time.
class RuntimeStack {
 public:
  ~RuntimeStack() {
    while (!runtimes_.empty()) runtimes_.pop_back();
  }
  void push(xnn_runtime_t runtime) { runtimes_.emplace_back(runtime); }

 private:
  std::vector<std::unique_ptr<xnn_runtime, Deleter<xnn_delete_runtime>>> runtimes_;
};

/// What all of a program's steps use.
struct SharedResources {
  LoadContext context;
  WeightsCache weights;
  std::unique_ptr<xnn_workspace, Deleter<xnn_release_workspace>> workspace;
  RuntimeStack runtimes;
};

/// Runs one operation as an XNNPACK subgraph of its own.
class XnnpackStep final : public cpu::Step {
 public:
  XnnpackStep(const cpu::Subgraph& graph, const cpu::Operation& op, const cpu::Operation* quantize,
              SharedResources& shared)
      : Step(toString(op.kind), {}, op.outputs),
        needsFixedBatch_(isConvolution(op.kind) && graph.tensors[op.inputs[0]].dtype == cpu::DataType::QDInt8) {
    constexpr uint32_t kMaxInputs = 5, kMaxOutputs = 2;
    checkTypes(graph, op);
    xnn_subgraph_t subgraph = nullptr;
    checkStatus(xnn_create_subgraph(kMaxInputs + kMaxOutputs, /*flags=*/0, &subgraph), name);
    std::unique_ptr<xnn_subgraph, Deleter<xnn_delete_subgraph>> owner(subgraph);

    auto define = [&](TensorId id, const TensorRole& role) {
      uint32_t defined = 0;
      checkStatus(defineTensor(subgraph, graph.tensors[id], role, &defined), name);
      return defined;
    };
    auto defineExternal = [&](TensorId id, uint32_t flags) {
      auto externalId = static_cast<uint32_t>(externals_.size());
      externals_.push_back({externalId, nullptr});
      return define(id, {.externalId = externalId, .flags = flags});
    };
    auto defineInput = [&](TensorId id) {
      inputs.push_back(id);
      return defineExternal(id, XNN_VALUE_FLAG_EXTERNAL_INPUT);
    };

    // These are needed until the runtime has packed them.
    std::vector<Blob> weights;
    std::vector<uint32_t> in, out;
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      TensorId id = op.inputs[position];
      const std::optional<FileRange>& contents = graph.tensors[id].contents;
      scales_.push_back(graph.tensors[id].quantization.scales);
      if (contents && isPacked(graph, op, position)) {
        shared.context.budget.spend(contents->size, "weights");
        weights.push_back(contents->read().aligned(sizeof(float)));
        in.push_back(define(id, {.data = weights.back().data()}));
      } else if (quantize && position == 0) {
        uint32_t quantized = define(id, {});
        uint32_t floats = defineInput(quantize->inputs[0]);
        checkStatus(defineNode(subgraph, *quantize, {&floats, 1}, {&quantized, 1}), name);
        in.push_back(quantized);
      } else {
        in.push_back(defineInput(id));
      }
    }
    for (TensorId id : op.outputs) out.push_back(defineExternal(id, XNN_VALUE_FLAG_EXTERNAL_OUTPUT));
    in.resize(kMaxInputs, XNN_INVALID_VALUE_ID);
    checkStatus(defineNode(subgraph, op, in, out), name);

    checkStatus(xnn_create_runtime_v4(subgraph, shared.weights.handle(), shared.workspace.get(),
                                      shared.context.threads.handle(), /*flags=*/0, &runtime_),
                name);
    shared.runtimes.push(runtime_);
  }

  uint64_t prepare(cpu::Tensors tensors) override {
    if (needsFixedBatch_) checkBatch(tensors[inputs[0]].size(0));
    for (uint32_t id = 0; id < inputs.size(); ++id) {
      XnnSizes sizes(tensors[inputs[id]].sizes);
      checkStatus(xnn_reshape_external_value(runtime_, id, sizes.count, sizes.data()), name);
    }
    checkStatus(xnn_reshape_runtime(runtime_), name);
    checkResultSize(tensors[outputs[0]]);
    return 0;
  }

  void run(cpu::Tensors tensors, void* /*scratch*/) override {
    for (size_t i = 0; i < inputs.size(); ++i) externals_[i].data = tensors[inputs[i]].data;
    for (size_t i = 0; i < outputs.size(); ++i) externals_[inputs.size() + i].data = tensors[outputs[i]].data;
    checkStatus(xnn_setup_runtime_v2(runtime_, externals_.size(), externals_.data()), name);
    checkStatus(xnn_invoke_runtime(runtime_), name);
  }

 private:
  void checkBatch(int64_t batch) {
    if (!firstBatch_) firstBatch_ = batch;
    require(batch == *firstBatch_, Code::Unsupported,
            "XNNPACK's dynamically quantized {} cannot change from a batch of {} to {}; load the program again", name,
            *firstBatch_, batch);
  }

  /// The engine has planned memory by the sizes that it inferred, so XNNPACK must not write more.
  void checkResultSize(const Tensor& result) const {
    XnnSizes found({});
    checkStatus(xnn_get_external_value_shape(runtime_, inputs.size(), &found.count, found.items.data()), name);
    int64_t count = 1;
    for (size_t d = 0; d < found.count; ++d) count *= static_cast<int64_t>(found.items[d]);
    require(count == result.numel(), Code::Unsupported, "XNNPACK's {} gives {} elements, not {}", name, count,
            result.sizes);
  }

  xnn_runtime_t runtime_ = nullptr;
  /// The runtime keeps pointers to these.
  std::vector<Blob> scales_;
  /// The inputs, then the outputs.
  std::vector<xnn_external_value> externals_;
  /// XNNPACK's dynamic convolutions keep a buffer for each image, and overrun that list if the batch changes.
  bool needsFixedBatch_;
  std::optional<int64_t> firstBatch_;
};

class XnnpackLibrary final : public cpu::OperatorLibrary {
 public:
  explicit XnnpackLibrary(const LoadContext& context) : shared_{context} {
    checkStatus(xnn_initialize(/*allocator=*/nullptr), "program");
    xnn_workspace_t workspace = nullptr;
    checkStatus(xnn_create_workspace(&workspace), "workspace");
    shared_.workspace.reset(workspace);
  }

  cpu::StepPtr makeStep(const cpu::Subgraph& graph, const cpu::Operation& op, const cpu::Operation* quantize) override {
    return std::make_unique<XnnpackStep>(graph, op, quantize, shared_);
  }

 private:
  SharedResources shared_;
};

}  // namespace

std::unique_ptr<cpu::OperatorLibrary> makeOperatorLibrary(const LoadContext& context) {
  return std::make_unique<XnnpackLibrary>(context);
}

}  // namespace ptec::xnn
