// Records calls on quantized tensors as PT2E would have written them: a float operator between roundings.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "fx_graph.h"

namespace ptec::libtorch {

class QuantizedCalls {
 public:
  /// `admit` makes a plain tensor known to the graph.
  QuantizedCalls(FxGraph& graph, const std::string& module, std::function<void(const at::Tensor&)> admit)
      : graph_(graph), module_(module), admit_(std::move(admit)) {}

  /// Call this once `op` has given `result`.
  void record(const c10::FunctionSchema& op, c10::Stack arguments, const at::Tensor& result) {
    std::string_view name = op.name();
    bool isWrite = op.is_mutable() || (name == "quantized::relu6" && arguments[1].toBool());
    if (!isWrite && arguments[0].isTensor() && result.is_same(arguments[0].toTensor())) return;
    for (c10::IValue& argument : arguments) argument = inFloat(argument);

    at::Tensor value = arguments[0].isTensor() ? arguments[0].toTensor() : at::Tensor();
    if (name == "aten::dequantize") {
      add("aten::clone", {value}, result);
      return;
    }
    auto blank = [&] { return result.is_quantized() ? result.dequantize() : result; };
    if (name.starts_with("quantized::")) {
      value = addQuantizedOperator(name.substr(name.find("::") + 2), arguments, blank);
    } else if (name != "aten::quantize_per_tensor" || !op.overload_name().empty()) {
      // The float tensor may stand for other quantized ones too.
      if (isWrite) arguments[0] = add("aten::clone", {value}, value.clone());
      value = add(op, arguments, blank());
    }
    if (!result.is_quantized()) return;
    if (isWrite) std::erase_if(twins_, [&](const auto& each) { return each.second.quantized.is_alias_of(result); });
    computed_.push_back(result);
    twins_[result.unsafeGetTensorImpl()] = {result, roundLike(result, value)};
  }

 private:
  /// A quantized tensor, and the float one that has its values in the graph.
  struct Twins {
    at::Tensor quantized, plain;
  };

  /// An operator that is a float one on its first `arguments`.
  struct Equivalent {
    std::string_view quantized, plain;
    size_t arguments;
  };
  static constexpr Equivalent kEquivalents[] = {
      {"add", "aten::add.Tensor", 2},        {"add_scalar", "aten::add.Tensor", 2},
      {"mul", "aten::mul.Tensor", 2},        {"mul_scalar", "aten::mul.Tensor", 2},
      {"matmul", "aten::matmul", 2},         {"cat", "aten::cat", 2},
      {"relu6", "aten::relu6", 1},           {"hardswish", "aten::hardswish", 1},
      {"sigmoid", "aten::sigmoid", 1},       {"leaky_relu", "aten::leaky_relu", 2},
      {"softmax", "aten::softmax.int", 2},   {"layer_norm", "aten::layer_norm", 5},
      {"group_norm", "aten::group_norm", 5},
  };

  static c10::OperatorHandle find(std::string_view name) {
    std::vector<std::string_view> parts = split(name, ".");
    return c10::Dispatcher::singleton().findSchemaOrThrow(std::string(parts[0]).c_str(),
                                                          parts.size() > 1 ? std::string(parts[1]).c_str() : "");
  }

  /// Packed weights answer through operators such as `quantized::conv2d_stride`.
  static c10::Stack ask(const c10::IValue& packed, std::string_view layer, std::string_view question) {
    c10::Stack stack{packed};
    find(ptec::format("quantized::{}_{}", layer, question)).callBoxed(&stack);
    return stack;
  }

  /// LibTorch does not have PT2E's operators, which Python registers.
  static c10::FunctionSchema pt2e(std::string_view name, std::string_view parameters) {
    return torch::jit::parseSchema(ptec::format(
        "quantized_decomposed::{}(Tensor input, {}, int quant_min, int quant_max, ScalarType dtype) -> Tensor", name,
        parameters));
  }

  static c10::Stack withLimitsOf(at::ScalarType steps, c10::Stack arguments) {
    require(steps == at::kChar || steps == at::kByte, Code::Unsupported,
            "only 8-bit quantized tensors are supported; {}", kQuantizedAdvice);
    arguments.insert(arguments.end(), {steps == at::kChar ? -128 : 0, steps == at::kChar ? 127 : 255, steps});
    return arguments;
  }

  /// Only the type of `result` matters.
  at::Tensor add(const c10::FunctionSchema& op, const c10::Stack& arguments, const at::Tensor& result) {
    for (const c10::IValue& argument : arguments) {
      if (argument.isTensor() && argument.toTensor().defined() && !isNumber(argument.toTensor()))
        admit_(argument.toTensor());
    }
    graph_.addNode(op.operator_name(), graph_.describeArguments(op, arguments), c10::IValue(result), module_);
    return result;
  }
  at::Tensor add(std::string_view op, const c10::Stack& arguments, const at::Tensor& result) {
    return add(find(op).schema(), arguments, result);
  }

  at::Tensor dequantize(const at::Tensor& steps, const at::Tensor& like) {
    if (like.qscheme() == at::kPerTensorAffine) {
      return add(pt2e("dequantize_per_tensor", "float scale, int zero_point"),
                 withLimitsOf(steps.scalar_type(), {steps, like.q_scale(), like.q_zero_point()}), like.dequantize());
    }
    c10::Stack arguments{steps, like.q_per_channel_scales(), like.q_per_channel_zero_points(),
                         like.q_per_channel_axis()};
    return add(pt2e("dequantize_per_channel", "Tensor scales, Tensor zero_points, int axis"),
               withLimitsOf(steps.scalar_type(), arguments), like.dequantize());
  }

  at::Tensor roundLike(const at::Tensor& like, const at::Tensor& value) {
    require(like.qscheme() == at::kPerTensorAffine, Code::Unsupported,
            "an activation has a scale for each channel, which is not supported; {}", kQuantizedAdvice);
    at::Tensor steps = like.int_repr();
    add(pt2e("quantize_per_tensor", "float scale, int zero_point"),
        withLimitsOf(steps.scalar_type(), {value, like.q_scale(), like.q_zero_point()}), steps);
    return dequantize(steps, like);
  }

  at::Tensor roundToOwnGrid(const at::Tensor& x) {
    static const c10::FunctionSchema kChoose = torch::jit::parseSchema(
        "quantized_decomposed::choose_qparams.tensor(Tensor input, int quant_min, int quant_max, float eps, "
        "ScalarType dtype) -> (Tensor, Tensor)");
    c10::Stack grid{x.new_zeros({1}, at::kDouble), x.new_zeros({1}, at::kLong)};
    admit_(x);
    graph_.addNode(kChoose.operator_name(), graph_.describeArguments(kChoose, {x, -128, 127, 0x1p-23, at::kChar}), grid,
                   module_);
    auto step = [&](std::string_view name, const at::Tensor& input, at::ScalarType dtype) {
      return add(pt2e(name, "Tensor scale, Tensor zero_point"), withLimitsOf(at::kChar, {input, grid[0], grid[1]}),
                 x.new_zeros(x.sizes(), dtype));
    };
    return step("dequantize_per_tensor.tensor", step("quantize_per_tensor.tensor", x, at::kChar), at::kFloat);
  }

  c10::IValue inFloat(const c10::IValue& value) {
    if (value.isTensorList()) {
      c10::List<at::Tensor> list;
      for (const c10::IValue& item : value.toListRef()) list.push_back(inFloat(item).toTensor());
      return list;
    }
    if (!value.isTensor() || !value.toTensor().defined() || !value.toTensor().is_quantized()) return value;
    const at::Tensor& tensor = value.toTensor();
    if (auto found = twins_.find(tensor.unsafeGetTensorImpl()); found != twins_.end()) return found->second.plain;
    require(std::ranges::none_of(computed_, [&](const at::Tensor& each) { return each.is_alias_of(tensor); }),
            Code::Unsupported, "the model reads a quantized tensor that it has changed through a view; {}",
            kQuantizedAdvice);
    return dequantize(tensor.int_repr(), tensor);
  }

  at::Tensor addConvolution(std::string_view layer, const c10::Stack& arguments, const at::Tensor& result) {
    bool isTransposed = layer.starts_with("conv_transpose");
    bool isLine = layer.ends_with("1d");
    c10::Stack weights = ask(arguments[1], layer, "unpack");
    // A one-dimensional layer is packed as a two-dimensional one.
    std::string_view packedAs = layer.ends_with("3d") ? "conv3d" : "conv2d";
    auto list = [&](std::string_view question) {
      std::vector<int64_t> all = ask(arguments[1], packedAs, question)[0].toIntVector();
      return std::vector(all.begin() + (isLine ? 1 : 0), all.end());
    };
    return add("aten::convolution",
               {arguments[0], inFloat(weights[0]), weights[1], list("stride"), list("padding"), list("dilation"),
                isTransposed, list("output_padding"), ask(arguments[1], packedAs, "groups")[0]},
               result);
  }

  at::Tensor addQuantizedOperator(std::string_view name, c10::Stack arguments, FunctionRef<at::Tensor()> blank) {
    constexpr std::string_view kConvolutions[] = {"conv1d",           "conv2d",           "conv3d",
                                                  "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"};
    if (name == "linear_dynamic" || name == "linear_relu_dynamic") {
      arguments[0] = roundToOwnGrid(arguments[0].toTensor());
      return addQuantizedOperator(name.substr(0, name.rfind('_')), arguments, blank);
    }
    if (name.ends_with("_relu") && name != "leaky_relu") {
      at::Tensor before =
          addQuantizedOperator(name.substr(0, name.rfind('_')), arguments, [&] { return blank().clone(); });
      return add("aten::relu", {before}, blank());
    }
    // Some have an old overload that also takes the layer's options, or one that writes to a given tensor.
    if (std::ranges::count(kConvolutions, name) > 0 && arguments.size() == 4)
      return addConvolution(name, arguments, blank());
    if (name == "linear") {
      c10::Stack weights = ask(arguments[1], name, "unpack");
      return add("aten::linear", {arguments[0], inFloat(weights[0]), weights[1]}, blank());
    }
    const auto* known = std::ranges::find(kEquivalents, name, &Equivalent::quantized);
    require(known != std::end(kEquivalents), Code::Unsupported, "the operator quantized::{} is not supported; {}", name,
            kQuantizedAdvice);
    arguments.resize(known->arguments);
    return add(known->plain, arguments, blank());
  }

  FxGraph& graph_;
  const std::string& module_;
  std::function<void(const at::Tensor&)> admit_;
  std::unordered_map<const c10::TensorImpl*, Twins> twins_;
  Tensors computed_;
};

}  // namespace ptec::libtorch
