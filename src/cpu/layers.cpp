#include "cpu/layers.h"

#include "cpu/integer/integer_layer.h"
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

/// For the float32 layers that Winograd's algorithm does not take. The first that gives a step wins.
constexpr MakeLayerStep kFloatLayerSteps[] = {makeDepthwiseStep, makeProductStep};

/// Matches backwards from a result: an activation or bounds, then a residual sum or a gate, then a layer with constant
/// weights. The first two are optional, and become the layer's epilogue.
class LayerMatcher {
 public:
  LayerMatcher(const Uses& uses, Engine& engine, TensorId result)
      : uses_(uses), graph_(uses.graph), engine_(engine), result_(result) {}

  StepPtr matchFloats(const std::optional<ActivationMatch>& activation) const {
    EpilogueMatch epilogue{.output = result_};
    if (activation) {
      if (!activation->isOnlyReader) return nullptr;
      epilogue.activation = activation->activation;
      epilogue.nameSuffix = format(" + {}", toString(activation->activation));
      return matchSum(activation->input, epilogue);
    }
    const Operation* clamp = uses_.floatWriter(result_, OpKind::Clamp);
    if (!clamp) return matchSum(result_, epilogue);
    if (uses_.readers(clamp->inputs[0]) > 1) return nullptr;
    epilogue.min = clamp->min;
    epilogue.max = clamp->max;
    return matchSum(clamp->inputs[0], epilogue);
  }

  /// For a result of int8 steps.
  StepPtr matchSteps(const Operation& last) const {
    if (last.kind != OpKind::Add) return makeIntegerLayer(last, {.output = result_});
    if (!isFusibleStepSum(graph_, last)) return nullptr;
    for (int side = 0; side < 2; ++side) {
      EpilogueMatch sum{.output = result_,
                        .operand = last.inputs[1 - side],
                        .min = last.min,
                        .max = last.max,
                        .nameSuffix = " + Add"};
      if (StepPtr step = makeStaticLayerOf(last.inputs[side], sum)) return step;
    }
    return nullptr;
  }

 private:
  DataType typeOf(TensorId id) const { return graph_.tensors[id].dtype; }

  /// The operation that writes the floats `id`, behind any reshapes whose input goes nowhere else. Its bounds move into
  /// `epilogue`, which is possible only if they come last.
  const Operation* fusibleWriter(TensorId id, EpilogueMatch& epilogue) const {
    const Operation* op = uses_.writer(id);
    while (op && op->isAlias() && uses_.isFloat(*op) && uses_.readers(op->inputs[0]) == 1) {
      op = uses_.writer(op->inputs[0]);
    }
    if (!op || op->isAlias()) return nullptr;
    if (!op->isBounded()) return op;
    if (op->output() != result_) return nullptr;
    epilogue.min = op->min;
    epilogue.max = op->max;
    return op;
  }

  /// The caller has made sure that nothing but the epilogue needs `id`.
  StepPtr matchSum(TensorId id, EpilogueMatch epilogue) const {
    const Operation* op = fusibleWriter(id, epilogue);
    if (!op) return nullptr;
    if (op->kind != OpKind::Add && op->kind != OpKind::Multiply) return makeStep(*op, epilogue);
    if (!uses_.isFloat(*op) || uses_.sizes(op->inputs[0]) != uses_.sizes(op->inputs[1])) return nullptr;
    for (int side = 0; side < 2; ++side) {
      if (uses_.readers(op->inputs[side]) > 1) continue;
      EpilogueMatch withSum = epilogue;
      withSum.operand = op->inputs[1 - side];
      withSum.isGated = op->kind == OpKind::Multiply;
      withSum.nameSuffix = format(" + {}{}", toString(op->kind), epilogue.nameSuffix);
      const Operation* layer = fusibleWriter(op->inputs[side], withSum);
      if (!layer) continue;
      if (StepPtr step = makeStep(*layer, withSum)) return step;
    }
    return nullptr;
  }

  /// `op` gives floats.
  StepPtr makeStep(const Operation& op, EpilogueMatch epilogue) const {
    if (op.kind == OpKind::Convert && typeOf(op.inputs[0]) == DataType::QInt8) {
      epilogue.nameSuffix = " + Convert" + epilogue.nameSuffix;
      return makeStaticLayerOf(op.inputs[0], epilogue);
    }
    if (!isLayer(op)) return nullptr;
    if (StepPtr step = makeIntegerLayer(op, epilogue)) return step;
    if (widensInt8Weights(op)) return makeProductStep(engine_, graph_, op, epilogue);
    if (!uses_.isFloat(op)) return nullptr;
    if (engine_.own.otherFloats) {
      if (StepPtr step = makeWinogradStep(engine_, graph_, op, epilogue)) return step;
    }
    // XNNPACK keeps one running sum for each result, which drifts on flat data.
    constexpr int64_t kLongestRunningSum = 16 << 10;
    bool staysNarrow = engine_.own.otherFloats && op.isOneProduct() && graph_.tensors[op.inputs[1]].narrow;
    if (!engine_.own.plainFloats && !staysNarrow && uses_.sizes(op.inputs[0]).back() <= kLongestRunningSum)
      return nullptr;
    for (MakeLayerStep make : kFloatLayerSteps) {
      if (StepPtr step = make(engine_, graph_, op, epilogue)) return step;
    }
    return nullptr;
  }

  bool isLayer(const Operation& op) const { return hasFilter(op.kind) && graph_.hasConstantWeights(op); }

  /// Whether only the weights of a fully connected layer are quantized.
  bool widensInt8Weights(const Operation& op) const {
    const TensorInfo& filter = graph_.tensors[op.inputs[1]];
    bool takesFloats =
        typeOf(op.inputs[0]) == DataType::F32 && (!op.hasBias() || typeOf(op.inputs[2]) == DataType::F32);
    bool hasRowScales =
        filter.dtype == DataType::QCInt8 && filter.quantization.channelDim == 0 && !op.transposesWeights;
    return engine_.own.otherFloats && op.kind == OpKind::FullyConnected && takesFloats && hasRowScales;
  }

  /// For the layer that writes `steps`, if nothing but the epilogue needs those.
  StepPtr makeStaticLayerOf(TensorId steps, const EpilogueMatch& epilogue) const {
    const Operation* layer = uses_.writer(steps);
    return layer && uses_.readers(steps) == 1 ? makeIntegerLayer(*layer, epilogue) : nullptr;
  }

  StepPtr makeIntegerLayer(const Operation& op, const EpilogueMatch& epilogue) const {
    if (!isLayer(op)) return nullptr;
    bool isInt4 = typeOf(op.inputs[1]) == DataType::QBInt4 || typeOf(op.inputs[1]) == DataType::QCInt4;
    if (!(isInt4 ? engine_.own.int4 : engine_.own.int8)) return nullptr;
    // Only our own step leaves the scales of rows where a layer looks for them.
    const Operation* quantizer = uses_.rowQuantizer(op.inputs[0]);
    bool hasScales = quantizer && typeOf(quantizer->inputs[0]) == DataType::F32;
    if (typeOf(op.inputs[0]) == DataType::QDInt8 && !hasScales) return nullptr;
    return makeIntegerStep(engine_, graph_, op, epilogue);
  }

  const Uses& uses_;
  const Subgraph& graph_;
  Engine& engine_;
  TensorId result_;
};

}  // namespace

StepPtr matchLayerStep(Engine& engine, const Uses& uses, const Operation& last,
                       const std::optional<ActivationMatch>& activation) {
  LayerMatcher matcher(uses, engine, last.output());
  switch (uses.graph.tensors[last.output()].dtype) {
    case DataType::F32: return matcher.matchFloats(activation);
    case DataType::QInt8: return matcher.matchSteps(last);
    default: return nullptr;
  }
}

}  // namespace ptec::cpu
