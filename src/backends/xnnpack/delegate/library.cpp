#include "cpu/library.h"

#include "backends/xnnpack/delegate/weights_cache.h"
#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

template <auto destroy>
struct Deleter {
  void operator()(auto* handle) const { destroy(handle); }
};

void succeed(xnn_status status, std::string_view name) {
  require(status != xnn_status_out_of_memory, Code::Memory, "out of memory in XNNPACK's {}", name);
  require(status != xnn_status_unsupported_hardware, Code::Unsupported,
          "XNNPACK cannot run this {} on this processor; convert the model in float32, or with --backend portable",
          name);
  require(status == xnn_status_success, Code::Unsupported, "XNNPACK refuses this {} (status {})", name,
          static_cast<int>(status));
}

/// Sizes as XNNPACK takes them.
struct Sizes {
  explicit Sizes(const Dims& dims) : count(dims.size()) {
    require(count <= kMaxDims, Code::Unsupported, "XNNPACK takes at most {} dims, not {}", kMaxDims, count);
    for (size_t d = 0; d < count; ++d) items[d] = narrow<size_t>(dims[static_cast<int64_t>(d)]);
  }
  const size_t* data() const { return items.data(); }

  size_t count;
  std::array<size_t, kMaxDims> items{};
};

xnn_datatype libraryType(DataType dtype) {
  if (dtype == DataType::QBInt4) return xnn_datatype_qbint4;
  // The numbers agree up to QDInt8.
  return dtype == DataType::Int32 ? xnn_datatype_int32 : static_cast<xnn_datatype>(dtype);
}

std::optional<xnn_unary_operator> unaryOperator(Operation kind) {
  using enum Operation;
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

std::optional<xnn_binary_operator> binaryOperator(Operation kind) {
  using enum Operation;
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

/// `in` and `out` hold XNNPACK's ids for the node's values; `in` goes on with "no value".
xnn_status defineNode(xnn_subgraph_t graph, const Node& n, std::span<const uint32_t> in,
                      std::span<const uint32_t> out) {
  if (std::optional<xnn_unary_operator> unary = unaryOperator(n.kind)) {
    xnn_unary_params params{.clamp = {n.min, n.max}};
    if (n.kind == Operation::Elu) params.elu = {n.factor};
    if (n.kind == Operation::LeakyRelu) params.leaky_relu = {n.factor};
    return xnn_define_unary(graph, *unary, &params, in[0], out[0], 0);
  }
  if (std::optional<xnn_binary_operator> binary = binaryOperator(n.kind)) {
    xnn_binary_params bounds{n.min, n.max};
    return xnn_define_binary(graph, *binary, &bounds, in[0], in[1], out[0], 0);
  }
  const Window &h = n.rows, &w = n.columns;
  Sizes sizes(n.sizes.size() == 1 && n.sizes[0] < 0 ? Dims() : n.sizes), offsets(n.offsets);
  auto axis = static_cast<int32_t>(n.sizes[0]);
  using enum Operation;
  switch (n.kind) {
    case FullyConnected:
      return xnn_define_fully_connected(graph, n.min, n.max, in[0], in[1], in[2], out[0], n.flags & TransposedWeights);
    case BatchMatrixMultiply: return xnn_define_batch_matrix_multiply(graph, in[0], in[1], out[0], n.flags);
    case Convolution:
      return xnn_define_convolution_2d(graph, h.before, w.after, h.after, w.before, h.kernel, w.kernel, h.stride,
                                       w.stride, h.dilation, w.dilation, n.groups, n.groupInputs, n.groupOutputs, n.min,
                                       n.max, in[0], in[1], in[2], out[0], 0);
    case DepthwiseConvolution:
      return xnn_define_depthwise_convolution_2d(graph, h.before, w.after, h.after, w.before, h.kernel, w.kernel,
                                                 h.stride, w.stride, h.dilation, w.dilation, n.groupOutputs, n.groups,
                                                 n.min, n.max, in[0], in[1], in[2], out[0], 0);
    case TransposedConvolution:
      return xnn_define_deconvolution_2d(graph, h.before, w.after, h.after, w.before, h.extra, w.extra, h.kernel,
                                         w.kernel, h.stride, w.stride, h.dilation, w.dilation, n.groups, n.groupInputs,
                                         n.groupOutputs, n.min, n.max, in[0], in[1], in[2], out[0], 0);
    case MaxPool:
      return xnn_define_max_pooling_2d(graph, h.before, w.after, h.after, w.before, h.kernel, w.kernel, h.stride,
                                       w.stride, h.dilation, w.dilation, n.min, n.max, in[0], out[0], 0);
    case AveragePool:
      return xnn_define_average_pooling_2d(graph, h.before, w.after, h.after, w.before, h.kernel, w.kernel, h.stride,
                                           w.stride, n.min, n.max, in[0], out[0], 0);
    case ArgMaxPool:
      return xnn_define_argmax_pooling_2d(graph, h.before, w.after, h.after, w.before, h.kernel, w.kernel, in[0],
                                          out[0], out[1], 0);
    case GlobalAveragePool:
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Its successor takes no bounds.
      return xnn_define_global_average_pooling_2d(graph, n.min, n.max, in[0], out[0], n.flags & KeepDims);
#pragma GCC diagnostic pop
    case ResizeBilinear:
      return xnn_define_static_resize_bilinear_2d(graph, sizes.items[0], sizes.items[1], in[0], out[0],
                                                  n.flags & (AlignCorners | AlignStarts));
    case Softmax: return xnn_define_softmax(graph, in[0], out[0], 0);
    case Transpose: return xnn_define_static_transpose(graph, sizes.count, sizes.data(), in[0], out[0], 0);
    case Pad: return xnn_define_static_constant_pad(graph, offsets.data(), sizes.data(), n.factor, in[0], out[0], 0);
    case Slice: return xnn_define_static_slice(graph, sizes.count, offsets.data(), sizes.data(), in[0], out[0], 0);
    case Concatenate2: return xnn_define_concatenate2(graph, axis, in[0], in[1], out[0], 0);
    case Concatenate3: return xnn_define_concatenate3(graph, axis, in[0], in[1], in[2], out[0], 0);
    case Concatenate4: return xnn_define_concatenate4(graph, axis, in[0], in[1], in[2], in[3], out[0], 0);
    case Concatenate5: return xnn_define_concatenate5(graph, axis, in[0], in[1], in[2], in[3], in[4], out[0], 0);
    default: return xnn_status_unsupported_parameter;
  }
}

/// Whether XNNPACK packs input `position` of `node` once, and has no more use for its bytes.
bool isPacked(const Graph& graph, const Node& node, size_t position) {
  bool packsWeights = hasFilter(node.kind) || (node.kind == Operation::BatchMatrixMultiply &&
                                               graph.values[node.inputs[1]].dtype != DataType::F16);
  return packsWeights && position > 0 && graph.hasConstantWeights(node);
}

/// Refuses the types that XNNPACK would take for granted.
void checkTypes(const Graph& graph, const Node& node) {
  const Value& result = graph.values[node.output()];
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value& input = graph.values[node.inputs[i]];
    bool isWeight = isPacked(graph, node, i), fits = isWeight || input.dtype == result.dtype;
    fits |= node.kind == Operation::Convert || (i == 0 && input.dtype == DataType::QDInt8 && isPacked(graph, node, 1));
    if (input.scaling.scales.data()) {
      bool isLast = node.kind == Operation::DepthwiseConvolution || node.kind == Operation::BatchMatrixMultiply ||
                    (node.kind == Operation::FullyConnected && (node.flags & TransposedWeights) != 0);
      fits = isWeight && input.scaling.channelDim == (isLast ? input.sizes.size() - 1 : 0);
    }
    require(fits, Code::Unsupported, "XNNPACK's {} cannot make {} from {}", EnumNameOperation(node.kind),
            EnumNameDataType(result.dtype), EnumNameDataType(input.dtype));
  }
}

}  // namespace

struct Library::Shared {
  LoadContext context;
  WeightsCache weights;
  std::unique_ptr<xnn_workspace, Deleter<xnn_release_workspace>> workspace;
};

namespace {

class LibraryStep final : public Step {
 public:
  LibraryStep(const Graph& graph, const Node& node, const Node* quantize, Library::Shared& shared)
      : Step(EnumNameOperation(node.kind), {}, node.outputs) {
    constexpr uint32_t kMaxInputs = 5, kMaxOutputs = 2;
    checkTypes(graph, node);
    keepsBatch_ = hasFilter(node.kind) && node.kind != Operation::FullyConnected &&
                  graph.values[node.inputs[0]].dtype == DataType::QDInt8;
    xnn_subgraph_t handle = nullptr;
    succeed(xnn_create_subgraph(kMaxInputs + kMaxOutputs, 0, &handle), name);
    std::unique_ptr<xnn_subgraph, Deleter<xnn_delete_subgraph>> subgraph(handle);

    std::vector<Blob> weights;
    std::vector<uint32_t> in, out;
    auto addExternal = [&](int index, uint32_t flag) {
      if (flag == XNN_VALUE_FLAG_EXTERNAL_INPUT) inputs.push_back(index);
      auto id = static_cast<uint32_t>(externals_.size());
      externals_.push_back({id, nullptr});
      return define(handle, graph.values[index], nullptr, id, flag);
    };
    for (int index : node.inputs) {
      const Value& value = graph.values[index];
      if (value.contents && isPacked(graph, node, in.size())) {
        shared.context.budget.spend(value.contents->size, "weights");
        in.push_back(define(handle, value, weights.emplace_back(value.contents->read().aligned(4)).data()));
      } else if (quantize && in.empty()) {
        in.push_back(define(handle, value, nullptr));
        uint32_t source = addExternal(quantize->inputs[0], XNN_VALUE_FLAG_EXTERNAL_INPUT);
        succeed(defineNode(handle, *quantize, {&source, 1}, in), name);
      } else {
        in.push_back(addExternal(index, XNN_VALUE_FLAG_EXTERNAL_INPUT));
      }
    }
    for (int index : node.outputs) out.push_back(addExternal(index, XNN_VALUE_FLAG_EXTERNAL_OUTPUT));
    in.resize(kMaxInputs, XNN_INVALID_VALUE_ID);
    succeed(defineNode(handle, node, in, out), name);

    xnn_runtime_t runtime = nullptr;
    succeed(xnn_create_runtime_v4(handle, shared.weights.handle(), shared.workspace.get(),
                                  shared.context.threads.handle(), 0, &runtime),
            name);
    runtime_.reset(runtime);
  }

  uint64_t prepare(Tensors tensors) override {
    if (keepsBatch_) {
      int64_t batch = tensors[inputs[0]].size(0), first = batch_.value_or(batch);
      require(batch == first, Code::Unsupported,
              "XNNPACK's dynamically quantized {} cannot change from a batch of {} to {}; load the program again", name,
              first, batch);
      batch_ = batch;
    }
    for (uint32_t id = 0; id < inputs.size(); ++id) {
      Sizes sizes(tensors[inputs[id]].sizes);
      succeed(xnn_reshape_external_value(runtime_.get(), id, sizes.count, sizes.data()), name);
    }
    succeed(xnn_reshape_runtime(runtime_.get()), name);
    Sizes found({});
    succeed(xnn_get_external_value_shape(runtime_.get(), inputs.size(), &found.count, found.items.data()), name);
    const Tensor& result = tensors[outputs[0]];
    int64_t count = 1;
    for (size_t d = 0; d < found.count; ++d) count *= static_cast<int64_t>(found.items[d]);
    require(count == result.numel(), Code::Unsupported, "XNNPACK's {} gives {} elements, not {}", name, count,
            result.sizes);
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    for (size_t i = 0; i < externals_.size(); ++i) {
      externals_[i].data = tensors[i < inputs.size() ? inputs[i] : outputs[i - inputs.size()]].data;
    }
    succeed(xnn_setup_runtime_v2(runtime_.get(), externals_.size(), externals_.data()), name);
    succeed(xnn_invoke_runtime(runtime_.get()), name);
  }

 private:
  uint32_t define(xnn_subgraph_t graph, const Value& value, const void* data, uint32_t external = XNN_INVALID_VALUE_ID,
                  uint32_t flags = 0) const {
    const Scaling& q = value.scaling;
    xnn_datatype type = libraryType(value.dtype);
    Sizes sizes(value.sizes);
    int32_t impliedZero = value.dtype == DataType::QCInt4 || value.dtype == DataType::QBInt4 ? 8 : 0;
    uint32_t id = 0;
    succeed(
        [&] {
          switch (q.kind) {
            case Quantization::PerTensor:
              return xnn_define_quantized_tensor_value(graph, type, q.zeroPoint, q.scale, sizes.count, sizes.data(),
                                                       data, external, flags, &id);
            case Quantization::PerChannel:
              return xnn_define_channelwise_quantized_tensor_value_v2(
                  graph, type, impliedZero, reinterpret_cast<const float*>(q.scales.data()), sizes.count, q.channelDim,
                  sizes.data(), data, external, flags, &id);
            case Quantization::PerGroup:
              return xnn_define_blockwise_quantized_tensor_value(
                  graph, type, impliedZero, reinterpret_cast<const uint16_t*>(q.scales.data()), sizes.count, 0,
                  q.groupSize, sizes.data(), data, external, flags, &id);
            case Quantization::PerToken:
              return xnn_define_dynamically_quantized_tensor_value(graph, type, sizes.count, q.rowDims, sizes.data(),
                                                                   external, flags, &id);
            default: return xnn_define_tensor_value(graph, type, sizes.count, sizes.data(), data, external, flags, &id);
          }
        }(),
        name);
    return id;
  }

  std::unique_ptr<xnn_runtime, Deleter<xnn_delete_runtime>> runtime_;
  /// The inputs, then the outputs.
  std::vector<xnn_external_value> externals_;
  /// XNNPACK's dynamic convolutions keep a buffer for each image, and overrun that list if the batch changes.
  bool keepsBatch_ = false;
  std::optional<int64_t> batch_;
};

}  // namespace

Library::Library(const LoadContext& context) : shared_(new Shared{context}) {
  xnn_workspace_t workspace = nullptr;
  succeed(xnn_initialize(nullptr), "program");
  succeed(xnn_create_workspace(&workspace), "workspace");
  shared_->workspace.reset(workspace);
}

Library::~Library() = default;

StepPtr Library::makeStep(const Graph& graph, const Node& node, const Node* quantize) {
  return std::make_unique<LibraryStep>(graph, node, quantize, *shared_);
}

}  // namespace ptec::xnn::run
