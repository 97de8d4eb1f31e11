#include "service/verify/limits.h"

namespace ptec {
namespace {

/// What the node's own rounding explains. Moving elements rounds nothing.
double toleranceOf(const Node& node) {
  double tolerance = 0;
  for (const Value* result : node.results) {
    bool onlyMoves = node.op->has(Moves) && !node.is("aten::_to_copy");
    if (!onlyMoves) tolerance = std::max(tolerance, defaultTolerance(result->type.dtype));
  }
  for (const auto& body : node.bodies) {
    for (const Node* inner : body->nodes) tolerance = std::max(tolerance, toleranceOf(*inner));
  }
  return tolerance;
}

}  // namespace

std::string ResultLimits::faultOf(const Difference& difference, const Disagreement& overAllCalls) const {
  if (!difference.problem.empty() || difference.unequal == 0) return difference.problem;
  // Quantization moves the closest calls, and not quite the same ones in every kernel.
  constexpr double kMostAgreement = 0.99, kLeastAgreement = 0.9;
  const auto& [count, inProgram, inSimulation] = overAllCalls;
  double needed = minAgreement.value_or(std::max(kMostAgreement - 2 * inSimulation / count, kLeastAgreement));
  if ((count - inProgram) / count >= needed) return "";
  if (needed == 1) return "all must be equal";
  return format("{:.1f}% are equal over all calls, and {:.1f}% must be (--min-agreement)",
                100 * (count - inProgram) / count, 100 * needed);
}

std::string ResultLimits::faultOf(const Difference& difference, double snr) const {
  if (!difference.problem.empty()) return difference.problem;
  if (difference.strictShare <= tolerance) return "";
  if (!minSnr) return format("the limit is {:.1e} (--tolerance)", tolerance);
  if (!(snr >= *minSnr)) return format("it needs {:g} dB (--min-snr)", *minSnr);

  // Noise that a few elements make up, as after a softmax, differs too much from one rounding to another.
  constexpr double kFewErrors = 4, kMarginInDecibels = 10;
  double errors = difference.ordinary.count * difference.ordinaryNoise / (difference.largest * difference.largest);
  if (!simulated || errors < kFewErrors) return "";
  double explained = simulated->snrAgainst(simulated->ordinary);
  if (snr >= explained - kMarginInDecibels) return "";
  return format("quantizing this model gives {:.1f} dB, so something else is wrong", explained);
}

double defaultSnr(Quantization mode, bool isLanguageModel) {
  if (isLanguageModel && mode != Quantization::Float16) return 6;
  switch (mode) {
    case Quantization::Float16: return 40;
    case Quantization::None:
    case Quantization::Int8Dynamic: return 20;
    case Quantization::Int8:
    case Quantization::Int4: break;
  }
  return 15;
}

RoundingTolerances roundingTolerances(const Method& method) {
  const Graph& graph = *method.graph;
  std::unordered_map<const Value*, double> reaching;
  RoundingTolerances tolerances;
  // State carries its rounding into the next call, so this goes on until no input's changes.
  for (bool changes = true; changes;) {
    for (const Node* node : graph.nodes) {
      double tolerance = toleranceOf(*node);
      node->forEachInput([&](const Value* input) { tolerance = std::max(tolerance, reaching[input]); });
      for (const Value* result : node->results) reaching[result] = tolerance;
    }
    changes = false;
    tolerances = {.inputs = std::vector<double>(graph.inputs.size())};
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      double tolerance = std::max(reaching[graph.outputs[i]], defaultTolerance(graph.outputs[i]->type.dtype));
      std::optional<size_t> target = method.outputs[i].writes;
      if (!target) {
        tolerances.outputs.push_back(tolerance);
        continue;
      }
      tolerances.inputs[*target] = tolerance;
      if (method.inputs[*target].role == Role::State && reaching[graph.inputs[*target]] < tolerance) {
        reaching[graph.inputs[*target]] = tolerance;
        changes = true;
      }
    }
  }
  return tolerances;
}

}  // namespace ptec
