#include "cpu/selection.h"

#include <ranges>

#include "cpu/patterns/activations.h"
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

// A new step goes into one of these three lists. In each, the first that gives a step wins.

/// Blocks of operations, which may not hold at all sizes.
constexpr MatchPatternStep kPatternSteps[] = {matchStagedMeanStep, matchAttentionStep};
/// Float32 layers with constant weights, and the epilogue after them.
constexpr MakeLayerStep kLayerSteps[] = {makeWinogradStep, makeDepthwiseStep, makeProductStep};
/// Single float32 operations.
constexpr MakeSingleStep kSingleSteps[] = {makeBinaryStep, makeUnaryStep,  makeSoftmaxStep,      makePoolStep,
                                           makeMeanStep,   makeResizeStep, makeBatchProductStep, makeColumnsStep};

/// Matches backwards from `result`: an activation or bounds, then a residual sum, then a layer with constant weights.
/// The first two are optional, and become the layer's epilogue.
class LayerMatcher {
 public:
  LayerMatcher(const Uses& uses, Engine& engine, TensorId result) : uses_(uses), engine_(engine), result_(result) {}

  StepPtr match(const std::optional<ActivationMatch>& activation) const {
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

 private:
  /// The operation that writes `id`, behind any reshapes whose input goes nowhere else. Its bounds move into
  /// `epilogue`, which is possible only if they come last.
  const Operation* fusibleWriter(TensorId id, EpilogueMatch& epilogue) const {
    const Operation* op = uses_.writer(id);
    while (op && op->isAlias() && uses_.isFloat(*op) && uses_.readers(op->inputs[0]) == 1) {
      op = uses_.writer(op->inputs[0]);
    }
    if (!op || op->isAlias() || !uses_.isFloat(*op)) return nullptr;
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
    if (op->kind != OpKind::Add) return makeStep(*op, epilogue);
    if (uses_.sizes(op->inputs[0]) != uses_.sizes(op->inputs[1])) return nullptr;
    for (int side = 0; side < 2; ++side) {
      if (uses_.readers(op->inputs[side]) > 1) continue;
      EpilogueMatch withSum = epilogue;
      withSum.addend = op->inputs[1 - side];
      withSum.nameSuffix = " + Add" + epilogue.nameSuffix;
      const Operation* layer = fusibleWriter(op->inputs[side], withSum);
      if (!layer) continue;
      if (StepPtr step = makeStep(*layer, withSum)) return step;
    }
    return nullptr;
  }

  StepPtr makeStep(const Operation& layer, const EpilogueMatch& epilogue) const {
    if (!hasFilter(layer.kind) || !uses_.graph.hasConstantWeights(layer)) return nullptr;
    // XNNPACK keeps one running sum for each result, which drifts on flat data.
    constexpr int64_t kLongestRunningSum = 16 << 10;
    if (!engine_.hasOwnProducts && uses_.sizes(layer.inputs[0]).back() <= kLongestRunningSum) return nullptr;
    for (MakeLayerStep make : kLayerSteps) {
      if (StepPtr step = make(engine_, uses_.graph, layer, epilogue)) return step;
    }
    return nullptr;
  }

  const Uses& uses_;
  Engine& engine_;
  TensorId result_;
};

/// A tensor that is quantized by row has scales that only XNNPACK can hold, so each step that reads one also makes it.
const Operation* rowQuantizer(const Uses& uses, TensorId id) {
  const Operation* op = uses.writer(id);
  bool quantizes = op && op->kind == OpKind::Convert && uses.graph.tensors[id].dtype == DataType::QDInt8;
  return quantizes ? op : nullptr;
}

/// A step that ends in `op`, and holds at any sizes.
StepPtr stepFor(const Uses& uses, const Operation& op, Engine& engine, OperatorLibrary& library) {
  std::optional<ActivationMatch> activation = matchActivation(uses, op.output());
  if (StepPtr step = LayerMatcher(uses, engine, op.output()).match(activation)) return step;
  if (activation) return makeActivationStep(engine, activation->activation, activation->input, op.output());
  if (uses.isFloat(op)) {
    if (StepPtr step = matchPreluStep(engine, uses, op)) return step;
    for (MakeSingleStep make : kSingleSteps) {
      if (StepPtr step = make(engine, uses.graph, op)) return step;
    }
  }
  if (StepPtr step = makeBFloatStep(engine, uses.graph, op)) return step;
  return makeLibraryStep(engine, library, uses.graph, op, rowQuantizer(uses, op.inputs[0]));
}

StepPtr patternStepFor(const Uses& uses, const Operation& op, Engine& engine) {
  for (MatchPatternStep match : kPatternSteps) {
    if (StepPtr step = match(engine, uses, op)) return step;
  }
  return nullptr;
}

}  // namespace

std::vector<StepPtr> selectSteps(const Subgraph& graph, Engine& engine, OperatorLibrary& library) {
  Uses uses(graph);
  std::vector<StepPtr> steps;
  std::vector<bool> isNeeded(graph.tensors.size());
  for (TensorId id : graph.outputs) isNeeded[id] = true;
  // From the end, so that an operation that has been fused into a later step is simply never needed.
  for (const Operation& op : graph.operations | std::views::reverse) {
    if (std::ranges::none_of(op.outputs, [&](TensorId id) { return isNeeded[id]; })) continue;
    if (op.isAlias()) {
      isNeeded[op.inputs[0]] = true;
      continue;
    }
    StepPtr step = stepFor(uses, op, engine, library);
    for (TensorId id : step->inputs) isNeeded[id] = true;
    if (StepPtr pattern = patternStepFor(uses, op, engine)) {
      for (TensorId id : pattern->inputs) isNeeded[id] = true;
      pattern->unfused = std::move(step);
      step = std::move(pattern);
    }
    steps.push_back(std::move(step));
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace ptec::cpu
