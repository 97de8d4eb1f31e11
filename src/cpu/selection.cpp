#include "cpu/selection.h"

#include "cpu/patterns/activations.h"
#include "cpu/patterns/attention.h"
#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

/// Matches backwards from a node's result: an activation or bounds, a sum, and then a node with constant weights.
class WeightedMatcher {
 public:
  WeightedMatcher(const Uses& uses, Engine& engine, int result) : uses_(uses), engine_(engine), result_(result) {}

  StepPtr match(const std::optional<ActivationMatch>& activation) const {
    Epilogue epilogue{result_};
    if (activation) {
      epilogue.activation = activation->activation;
      epilogue.name = format(" + {}", toString(activation->activation));
      return activation->isOnlyReader ? matchSum(activation->input, true, epilogue) : nullptr;
    }
    const Node* clamp = uses_.floatWriter(result_, Operation::Clamp);
    if (!clamp) return matchSum(result_, true, epilogue);
    epilogue.min = clamp->min;
    epilogue.max = clamp->max;
    return matchSum(clamp->inputs[0], false, epilogue);
  }

 private:
  /// The node behind any reshapes, if its result goes nowhere else. Bounds are fused only where they come last.
  const Node* claim(int value, bool isClaimed, Epilogue& epilogue) const {
    for (bool isFirst = true;; isFirst = false) {
      const Node* node = uses_.writer(value);
      if (!node || !uses_.isFloat(*node) || (!(isClaimed && isFirst) && uses_.readers(value) > 1)) return nullptr;
      if (isAlias(*node)) {
        value = node->inputs[0];
        continue;
      }
      if (!node->isBounded()) return node;
      epilogue.min = node->min;
      epilogue.max = node->max;
      return value == result_ ? node : nullptr;
    }
  }

  StepPtr matchSum(int value, bool isClaimed, Epilogue epilogue) const {
    const Node* node = claim(value, isClaimed, epilogue);
    if (!node || node->kind != Operation::Add) return node ? makeStep(*node, epilogue) : nullptr;
    if (uses_.sizes(node->inputs[0]) != uses_.sizes(node->inputs[1])) return nullptr;
    for (int side = 0; side < 2; ++side) {
      Epilogue withSum = epilogue;
      withSum.addend = node->inputs[1 - side];
      withSum.name = " + Add" + epilogue.name;
      const Node* weighted = claim(node->inputs[side], false, withSum);
      if (StepPtr step = weighted ? makeStep(*weighted, withSum) : nullptr) return step;
    }
    return nullptr;
  }

  StepPtr makeStep(const Node& node, const Epilogue& epilogue) const {
    if (!hasFilter(node.kind) || !uses_.graph.hasConstantWeights(node)) return nullptr;
    // XNNPACK keeps one running sum for each result, which drifts on flat data.
    constexpr int64_t kLongestRunningSum = 16 << 10;
    if (!engine_.hasOwnProducts && uses_.sizes(node.inputs[0]).back() <= kLongestRunningSum) return nullptr;
    for (auto make : {makeWinogradStep, makeDepthwiseStep, makeProductStep}) {
      if (StepPtr step = make(engine_, uses_.graph, node, epilogue)) return step;
    }
    return nullptr;
  }

  const Uses& uses_;
  Engine& engine_;
  int result_;
};

/// A tensor that is quantized by row has scales that only XNNPACK can hold, so each step that reads one also makes it.
const Node* rowQuantizer(const Uses& uses, int value) {
  const Node* node = uses.writer(value);
  bool quantizes = node && node->kind == Operation::Convert && uses.graph.values[value].dtype == DataType::QDInt8;
  return quantizes ? node : nullptr;
}

/// A step that holds at any sizes.
StepPtr stepFor(const Uses& uses, const Node& node, Library& library, Engine& engine) {
  std::optional<ActivationMatch> activation = matchActivation(uses, node.output());
  if (StepPtr step = WeightedMatcher(uses, engine, node.output()).match(activation)) return step;
  if (activation) return makeActivationStep(engine, activation->activation, activation->input, node.output());
  if (uses.isFloat(node)) {
    for (auto make : {makeBinaryStep, makeUnaryStep, makeSoftmaxStep, makePoolStep, makeMeanStep, makeResizeStep,
                      makeBatchProductStep}) {
      if (StepPtr step = make(engine, uses.graph, node)) return step;
    }
  }
  return makeLibraryStep(engine, library, uses.graph, node, rowQuantizer(uses, node.inputs[0]));
}

/// A step for several nodes that may not hold at all sizes, or null.
StepPtr patternFor(const Uses& uses, const Node& node, Engine& engine) {
  if (StepPtr step = matchStagedMean(engine, uses, node)) return step;
  std::optional<AttentionMatch> attention = engine.hasOwnProducts ? matchAttention(uses, node.output()) : std::nullopt;
  return attention ? makeAttentionStep(engine, *attention) : nullptr;
}

}  // namespace

std::vector<StepPtr> selectSteps(const Graph& graph, Library& library, Engine& engine) {
  Uses uses(graph);
  std::vector<StepPtr> steps;
  std::vector<bool> isNeeded(graph.values.size());
  for (int value : graph.outputs) isNeeded[value] = true;
  // From the end, so that a node that has been fused into a later step is simply never needed.
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](int value) { return isNeeded[value]; })) continue;
    if (isAlias(*node)) {
      isNeeded[node->inputs[0]] = true;
      continue;
    }
    StepPtr step = stepFor(uses, *node, library, engine);
    for (int value : step->inputs) isNeeded[value] = true;
    if (StepPtr pattern = patternFor(uses, *node, engine)) {
      for (int value : pattern->inputs) isNeeded[value] = true;
      pattern->fallback = std::move(step);
      step = std::move(pattern);
    }
    steps.push_back(std::move(step));
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace ptec::xnn::run
