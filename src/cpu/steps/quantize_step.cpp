// Rounds each row of a tensor, or each image, to the 256 steps that cover its values and 0.
#include <cmath>

#include "cpu/integer/quantized_rows.h"
#include "cpu/steps/steps.h"
#include "support/math.h"

namespace ptec::cpu {
namespace {

/// A row that is not finite has no range. Its scale is NaN, and so are all the results that come from it.
ScaleAndZero scaleCovering(FloatRange range) {
  constexpr float kSteps = INT8_MAX - INT8_MIN;
  if (!std::isfinite(range.low) || !std::isfinite(range.high)) return {math::kNaN, 0};
  if (range.low == range.high) return {0, 0};
  float span = range.high - range.low;
  float scale = std::isfinite(span) ? span / kSteps : range.high / kSteps - range.low / kSteps;
  scale = std::max(scale, std::numeric_limits<float>::min());
  return {scale, static_cast<int32_t>(std::min<float>(INT8_MIN - std::nearbyint(range.low / scale), INT8_MAX))};
}

class QuantizeStep final : public Step {
 public:
  QuantizeStep(Engine& engine, const Operation& op, int rowDims)
      : Step("Quantize", op.inputs, op.outputs), engine_(engine), rowDims_(rowDims) {}

  uint64_t prepare(Tensors tensors) override {
    QuantizedRows rows(tensors[outputs[0]], rowDims_);
    parts_ = engine_.threads > 1 ? divideUp(rows.length, kPartFloats) : 1;
    return parts_ * sizeof(FloatRange);
  }

  void run(Tensors tensors, void* scratch) override {
    const auto* x = tensors[inputs[0]].as<float>();
    QuantizedRows rows(tensors[outputs[0]], rowDims_);
    if (parts_ > 1) {
      for (size_t row = 0; row < rows.count; ++row) quantizeLongRow(x, rows, row, static_cast<FloatRange*>(scratch));
      return;
    }
    engine_.parallelParts(rows.count, rows.length, [&](size_t first, size_t count) {
      for (size_t row = first; row < first + count; ++row) {
        size_t start = row * rows.length;
        rows.scales()[row] = scaleCovering(engine_.integers.findRange(x + start, rows.length));
        quantize(x + start, rows.length, rows.scales()[row], rows.steps + start);
      }
    });
  }

 private:
  static constexpr size_t kPartFloats = 32 << 10;

  void quantize(const float* x, size_t count, ScaleAndZero to, int8_t* steps) const {
    engine_.integers.quantize(x, count, to.scale > 0 ? 1 / to.scale : 0, to.zeroPoint, steps);
  }

  /// Shares one row among the threads.
  void quantizeLongRow(const float* x, const QuantizedRows& rows, size_t row, FloatRange* ranges) const {
    auto startOf = [&](size_t part) { return row * rows.length + part * kPartFloats; };
    auto lengthOf = [&](size_t part) { return std::min<size_t>(kPartFloats, rows.length - part * kPartFloats); };
    engine_.parallel(parts_, [&](size_t part, size_t /*thread*/) {
      ranges[part] = engine_.integers.findRange(x + startOf(part), lengthOf(part));
    });
    ScaleAndZero scale = scaleCovering(engine_.integers.findRange(&ranges->low, 2 * parts_));
    rows.scales()[row] = scale;
    engine_.parallel(parts_, [&](size_t part, size_t /*thread*/) {
      quantize(x + startOf(part), lengthOf(part), scale, rows.steps + startOf(part));
    });
  }

  Engine& engine_;
  int rowDims_;
  size_t parts_ = 0;
};

}  // namespace

StepPtr makeQuantizeStep(Engine& engine, const Subgraph& graph, const Operation& op) {
  const TensorInfo& result = graph.tensors[op.output()];
  bool takesFloats = op.kind == OpKind::Convert && graph.tensors[op.inputs[0]].dtype == DataType::F32;
  if (!takesFloats || result.dtype != DataType::QDInt8) return nullptr;
  return std::make_unique<QuantizeStep>(engine, op, result.quantization.rowDims);
}

}  // namespace ptec::cpu
