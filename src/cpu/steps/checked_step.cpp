// XNNPACK makes no promise about NaN, so its steps are checked. Each check is one pass over a tensor.
#include <atomic>
#include <cmath>

#include "cpu/steps/steps.h"
#include "support/math.h"

namespace ptec::xnn::run {
namespace {

/// XNNPACK's float kernels end by clamping, and ARM's instructions for that keep a NaN.
#ifdef __aarch64__
constexpr bool kClampKeepsNan = true;
#else
constexpr bool kClampKeepsNan = false;
#endif

class CheckedStep : public Step {
 public:
  CheckedStep(Engine& engine, StepPtr inner)
      : Step(inner->name, inner->inputs, inner->outputs), engine_(engine), inner_(std::move(inner)) {}

  uint64_t prepare(Tensors tensors) override { return inner_->prepare(tensors); }

 protected:
  /// Whether `test` holds for the largest magnitude in any part of a float32 tensor.
  bool hasPeak(const Tensor& tensor, bool (*test)(float)) const {
    std::atomic<bool> isFound = false;
    engine_.parallelParts(tensor.numel(), 1, [&](size_t first, size_t count) {
      if (test(engine_.peak(tensor.as<float>() + first, count))) isFound = true;
    });
    return isFound;
  }
  bool isFinite(const Tensor& tensor) const {
    return !hasPeak(tensor, [](float peak) { return !std::isfinite(peak); });
  }

  Engine& engine_;
  StepPtr inner_;
};

/// A convolution or a product that XNNPACK runs without bounds. Some of its kernels still clamp to the infinities,
/// which turns a NaN into one of those.
class CheckedProduct final : public CheckedStep {
 public:
  CheckedProduct(Engine& engine, StepPtr inner, const Node& node, const float* bias)
      : CheckedStep(engine, std::move(inner)), node_(node), bias_(bias) {}

  void run(Tensors tensors, void* scratch) override {
    inner_->run(tensors, scratch);
    const Tensor& result = tensors[outputs[0]];
    if (!isFinite(result)) restoreNans(tensors, scratch);
    if (!node_.isBounded()) return;
    engine_.parallelParts(result.numel(), 1, [&](size_t first, size_t count) {
      float* part = result.as<float>() + first;
      engine_.kernels.clamp(part, part, count, node_.min, node_.max);
    });
  }

 private:
  /// Runs again on the negated input. A true infinity changes its sign, unless it is the bias; a lost NaN does not.
  void restoreNans(Tensors tensors, void* scratch) const {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    Buffer negated(input.bytes().size()), mirrored(result.bytes().size());
    std::vector<Tensor> others(tensors.begin(), tensors.end());
    others[inputs[0]].data = negated.data();
    others[outputs[0]].data = mirrored.data();
    std::transform(input.as<float>(), input.as<float>() + input.numel(), others[inputs[0]].as<float>(), std::negate());
    inner_->run(others, scratch);
    float *first = result.as<float>(), *second = others[outputs[0]].as<float>();
    for (int64_t i = 0, count = result.numel(); i < count; ++i) {
      bool isBias = bias_ && bias_[i % result.sizes.back()] == first[i];
      if (std::isinf(first[i]) && first[i] == second[i] && !isBias) first[i] = math::kNaN;
    }
  }

  Node node_;
  const float* bias_;
};

/// A layer that quantizes each row of its input by that row's range. A row that is not finite has no range.
class CheckedRows final : public CheckedStep {
 public:
  CheckedRows(Engine& engine, StepPtr inner, int rowDims) : CheckedStep(engine, std::move(inner)), rowDims_(rowDims) {}

  void run(Tensors tensors, void* scratch) override {
    inner_->run(tensors, scratch);
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    if (isFinite(input)) return;
    int64_t rows = input.sizes.product(0, std::max(input.rank() - rowDims_, 0));
    int64_t from = input.numel() / rows, to = result.numel() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      if (std::isfinite(engine_.peak(input.as<float>() + row * from, from))) continue;
      std::fill_n(result.as<float>() + row * to, to, math::kNaN);
    }
  }

 private:
  int rowDims_;
};

/// A node that would lose a NaN, in a type or a kind for which we have no kernel.
class NanRefusal final : public CheckedStep {
 public:
  NanRefusal(Engine& engine, StepPtr inner, const Graph& graph) : CheckedStep(engine, std::move(inner)) {
    for (int value : inputs) {
      if (graph.values[value].dtype == DataType::F32) floats_.push_back(value);
      if (graph.values[value].dtype == DataType::F16) halves_.push_back(value);
    }
  }

  void run(Tensors tensors, void* scratch) override {
    bool hasNan = false;
    for (int value : floats_) hasNan |= hasPeak(tensors[value], [](float peak) { return std::isnan(peak); });
    for (int value : halves_) {
      for (uint16_t bits : std::span(tensors[value].as<uint16_t>(), tensors[value].numel())) {
        hasNan |= (bits & 0x7FFF) > 0x7C00;
      }
    }
    require(!hasNan, Code::Input,
            "a NaN has reached XNNPACK's {}, which would make a number of it; look for NaN in the inputs, or convert "
            "the model in float32 with `ptec convert`",
            name);
    inner_->run(tensors, scratch);
  }

 private:
  std::vector<int> floats_, halves_;
};

const float* constantBias(Engine& engine, const Graph& graph, const Node& node) {
  const Value* bias = node.inputs.size() > 2 ? &graph.values[node.inputs[2]] : nullptr;
  return bias && bias->contents && bias->dtype == DataType::F32 ? engine.plain(*bias) : nullptr;
}

}  // namespace

StepPtr makeLibraryStep(Engine& engine, Library& library, const Graph& graph, const Node& node, const Node* quantize) {
  const Value& input = graph.values[node.inputs[0]];
  DataType from = quantize ? graph.values[quantize->inputs[0]].dtype : input.dtype,
           to = graph.values[node.output()].dtype;
  bool isFloat = from == DataType::F32 && to == DataType::F32;
  bool isProduct = hasFilter(node.kind) || node.kind == Operation::BatchMatrixMultiply;
  if (isFloat && isProduct && !quantize && !kClampKeepsNan) {
    Node unbounded = node;
    unbounded.min = -kUnbounded;
    unbounded.max = kUnbounded;
    StepPtr step = library.makeStep(graph, unbounded, nullptr);
    return std::make_unique<CheckedProduct>(engine, std::move(step), node, constantBias(engine, graph, node));
  }
  StepPtr step = library.makeStep(graph, node, quantize);
  if (isFloat && quantize) return std::make_unique<CheckedRows>(engine, std::move(step), input.scaling.rowDims);
  bool keepsNan = node.kind == Operation::Convert ? to == DataType::F32 || to == DataType::F16
                                                  : isFloat && node.kind != Operation::ArgMaxPool;
  return keepsNan ? std::move(step) : std::make_unique<NanRefusal>(engine, std::move(step), graph);
}

}  // namespace ptec::xnn::run
