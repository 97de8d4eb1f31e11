// The operator library's steps. XNNPACK makes no promise about NaN, so they are checked.
// Each check is one pass over a tensor.
#include <atomic>
#include <cmath>

#include "cpu/steps/steps.h"
#include "support/math.h"

namespace ptec::cpu {
namespace {

/// XNNPACK's float kernels end by clamping, and ARM's instructions for that keep a NaN.
#ifdef __aarch64__
constexpr bool kClampKeepsNan = true;
#else
constexpr bool kClampKeepsNan = false;
#endif

/// Wraps a step of the library.
class NanCheckedStep : public Step {
 public:
  NanCheckedStep(Engine& engine, StepPtr inner)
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
class NanRestoringProduct final : public NanCheckedStep {
 public:
  NanRestoringProduct(Engine& engine, StepPtr inner, const Operation& op, const float* bias)
      : NanCheckedStep(engine, std::move(inner)), op_(op), bias_(bias) {}

  void run(Tensors tensors, void* scratch) override {
    inner_->run(tensors, scratch);
    const Tensor& result = tensors[outputs[0]];
    if (!isFinite(result)) restoreNans(tensors, scratch);
    if (!op_.isBounded()) return;
    engine_.parallelParts(result.numel(), 1, [&](size_t first, size_t count) {
      float* part = result.as<float>() + first;
      engine_.kernels.clamp(part, part, count, op_.min, op_.max);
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
    auto* first = result.as<float>();
    const auto* second = others[outputs[0]].as<float>();
    for (int64_t i = 0, count = result.numel(); i < count; ++i) {
      bool isBias = bias_ && bias_[i % result.sizes.back()] == first[i];
      if (std::isinf(first[i]) && first[i] == second[i] && !isBias) first[i] = math::kNaN;
    }
  }

  Operation op_;
  const float* bias_;
};

/// A layer that quantizes each row of its input by that row's range. A row that is not finite has no range.
class NanFillingQuantizedLayer final : public NanCheckedStep {
 public:
  NanFillingQuantizedLayer(Engine& engine, StepPtr inner, int rowDims)
      : NanCheckedStep(engine, std::move(inner)), rowDims_(rowDims) {}

  void run(Tensors tensors, void* scratch) override {
    inner_->run(tensors, scratch);
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    if (isFinite(input)) return;
    int64_t rows = input.sizes.product(0, std::max(input.rank() - rowDims_, 0));
    int64_t inputWidth = input.numel() / rows, resultWidth = result.numel() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      if (std::isfinite(engine_.peak(input.as<float>() + row * inputWidth, inputWidth))) continue;
      std::fill_n(result.as<float>() + row * resultWidth, resultWidth, math::kNaN);
    }
  }

 private:
  int rowDims_;
};

/// An operation that would lose a NaN, in a type or a kind for which we have no kernel.
class NanRefusingStep final : public NanCheckedStep {
 public:
  NanRefusingStep(Engine& engine, StepPtr inner, const Subgraph& graph) : NanCheckedStep(engine, std::move(inner)) {
    for (TensorId id : inputs) {
      if (graph.tensors[id].dtype == DataType::F32) floats_.push_back(id);
      if (graph.tensors[id].dtype == DataType::F16) halves_.push_back(id);
    }
  }

  void run(Tensors tensors, void* scratch) override {
    constexpr uint16_t kHalfMagnitude = 0x7FFF, kHalfInfinity = 0x7C00;
    bool hasNan = false;
    for (TensorId id : floats_) hasNan |= hasPeak(tensors[id], [](float peak) { return std::isnan(peak); });
    for (TensorId id : halves_) {
      for (uint16_t bits : std::span(tensors[id].as<uint16_t>(), tensors[id].numel())) {
        hasNan |= (bits & kHalfMagnitude) > kHalfInfinity;
      }
    }
    require(!hasNan, Code::Input,
            "a NaN has reached XNNPACK's {}, which would make a number of it; look for NaN in the inputs, or convert "
            "the model in float32 with `ptec convert`",
            name);
    inner_->run(tensors, scratch);
  }

 private:
  std::vector<TensorId> floats_, halves_;
};

const float* constantBias(Engine& engine, const Subgraph& graph, const Operation& op) {
  const TensorInfo* bias = op.hasBias() ? &graph.tensors[op.inputs[2]] : nullptr;
  return bias && bias->contents && bias->dtype == DataType::F32 ? engine.plain(*bias) : nullptr;
}

}  // namespace

StepPtr makeLibraryStep(Engine& engine, OperatorLibrary& library, const Subgraph& graph, const Operation& op,
                        const Operation* quantize) {
  const TensorInfo& input = graph.tensors[op.inputs[0]];
  DataType from = quantize ? graph.tensors[quantize->inputs[0]].dtype : input.dtype;
  DataType to = graph.tensors[op.output()].dtype;
  bool isFloat = from == DataType::F32 && to == DataType::F32;
  bool isProduct = hasFilter(op.kind) || op.kind == OpKind::BatchMatrixMultiply;
  if (isFloat && isProduct && !quantize && !kClampKeepsNan) {
    Operation unbounded = op;
    unbounded.min = -kUnbounded;
    unbounded.max = kUnbounded;
    StepPtr step = library.makeStep(graph, unbounded, /*quantize=*/nullptr);
    return std::make_unique<NanRestoringProduct>(engine, std::move(step), op, constantBias(engine, graph, op));
  }
  StepPtr step = library.makeStep(graph, op, quantize);
  if (isFloat && quantize)
    return std::make_unique<NanFillingQuantizedLayer>(engine, std::move(step), input.quantization.rowDims);
  bool convertsToFloat = op.kind == OpKind::Convert && (to == DataType::F32 || to == DataType::F16);
  bool keepsNan = convertsToFloat || (isFloat && op.kind != OpKind::ArgMaxPool);
  return keepsNan ? std::move(step) : std::make_unique<NanRefusingStep>(engine, std::move(step), graph);
}

}  // namespace ptec::cpu
