#include "compiler/passes/roundings.h"

#include <ranges>

namespace ptec {
namespace {

/// The operators with a float result that jumps when the input crosses a bound.
constexpr std::string_view kStepFunctions[] = {"aten::floor",
                                               "aten::ceil",
                                               "aten::round",
                                               "aten::trunc",
                                               "aten::sign",
                                               "aten::fmod.Tensor",
                                               "aten::remainder.Tensor",
                                               "aten::fmod.Scalar",
                                               "aten::remainder.Scalar",
                                               "aten::div.Tensor_mode",
                                               "aten::div.Scalar_mode",
                                               "aten::floor_divide"};

bool multipliesMatrices(const Node& node) {
  return node.is("ptec::linear") || node.is("ptec::matmul") || node.is("aten::convolution");
}

/// Whether a rounding is the end of the operator that computed its input, as opposed to a cast in the model.
bool endsOperator(const Node& rounding) {
  const Node* producer = rounding.input()->producer;
  return rounding.loc && producer && producer->loc == rounding.loc;
}

}  // namespace

bool isRounding(const Node& node) {
  return node.is("aten::_to_copy") && node.input()->type.dtype == DType::F32 && isHalf(node.result()->type.dtype);
}

bool isWidening(const Node& node) {
  return node.is("aten::_to_copy") && isHalf(node.input()->type.dtype) && node.result()->type.dtype == DType::F32;
}

bool rearrangesFloats(const Node& node) {
  if (!node.op->has(Moves) || node.hasEffects() || node.results.empty() || node.op->find("dtype") >= 0) return false;
  if (node.args().has("accumulate") && node.args().flag("accumulate")) return false;
  DType dtype = node.result()->type.dtype;
  bool keepsDType = isFloat(dtype);
  node.forEachInput(
      [&](const Value* input) { keepsDType &= !isFloat(input->type.dtype) || input->type.dtype == dtype; });
  return keepsDType;
}

Roundings::Roundings(const Graph& graph) {
  for (const Node* node : graph.nodes) node->forEachInput([&](const Value* input) { readers_[input].push_back(node); });
  followLayers(graph);
  followReaders(graph);
}

void Roundings::followLayers(const Graph& graph) {
  // The parts of one operator share its location.
  std::unordered_set<const Location*> narrowOperators, castingOperators;
  for (const Node* node : graph.nodes) {
    if (isRounding(*node) && node->loc)
      (endsOperator(*node) ? narrowOperators : castingOperators).insert(node->loc.get());
  }
  // Autocast rounds the float32 inputs of a layer. Such a model has chosen the precision of each step, and keeps it.
  auto isAutocast = [&](const Node* node) {
    return multipliesMatrices(*node) && castingOperators.contains(node->loc.get());
  };
  if (std::ranges::any_of(graph.nodes, isAutocast)) return;

  ValueSet varying(graph.inputs.begin(), graph.inputs.end());
  for (const Node* node : graph.nodes) {
    bool varies = false, isNoisy = false;
    std::optional<DType> source;
    node->forEachInput([&](const Value* input) {
      varies |= varying.contains(input);
      isNoisy |= noisy_.contains(input);
      if (auto found = sources_.find(input); found != sources_.end()) source = found->second;
    });
    if (isWidening(*node)) source = node->input()->type.dtype;
    if (multipliesMatrices(*node) && narrowOperators.contains(node->loc.get()))
      isNoisy |= !varying.contains(node->input(0)) || !varying.contains(node->input(1));
    for (const Value* result : node->results) {
      if (varies) varying.insert(result);
      if (isNoisy) noisy_.insert(result);
      if (source) sources_[result] = *source;
    }
  }
}

void Roundings::followReaders(const Graph& graph) {
  for (const Value* output : graph.outputs) {
    returned_.insert(output);
    if (!isHalf(output->type.dtype)) shown_.insert(output);
    if (!noisy_.contains(output)) exact_.insert(output);
  }
  for (const Node* node : graph.nodes | std::views::reverse) {
    auto hasResultIn = [&](const ValueSet& set) {
      return std::ranges::any_of(node->results, [&](const Value* result) { return set.contains(result); });
    };
    bool rearranges = rearrangesFloats(*node);
    bool passesOn = rearranges || isWidening(*node);
    node->forEachInput([&](const Value* input) {
      bool isInspected = inspects(*node, input) || (passesOn && hasResultIn(inspected_));
      if (isInspected) inspected_.insert(input);
      if (!noisy_.contains(input) && (isInspected || hasResultIn(exact_))) exact_.insert(input);
      if (!isHalf(input->type.dtype) && hasResultIn(shown_)) shown_.insert(input);
      if (rearranges && hasResultIn(returned_)) returned_.insert(input);
      if (node->is("aten::_softmax") || ((passesOn || isRounding(*node)) && hasResultIn(entersSoftmax_)))
        entersSoftmax_.insert(input);
    });
  }
}

bool Roundings::inspects(const Node& reader, const Value* input) const {
  // A mask may have overflowed to -inf, which hides a key altogether.
  if (reader.is("ptec::attention")) return input == reader.input("attn_mask") && !noisy_.contains(input);
  if (input == softmaxMaskOf(reader)) return true;
  auto isDiscrete = [](const Value* result) { return result->uses > 0 && !isFloat(result->type.dtype); };
  return std::ranges::any_of(reader.results, isDiscrete) || std::ranges::count(kStepFunctions, reader.op->name) > 0;
}

Value* Roundings::softmaxMaskOf(const Node& sum) const {
  if (!sum.is("aten::add.Tensor") || !entersSoftmax_.contains(sum.result())) return nullptr;
  if (noisy_.contains(sum.input(0)) == noisy_.contains(sum.input(1))) return nullptr;
  return sum.input(noisy_.contains(sum.input(0)) ? 1 : 0);
}

/// Whether a widening is a cast in the model, as opposed to the start of an operator.
bool Roundings::isWrittenCast(const Node& widening) const {
  auto found = readers_.find(widening.result());
  if (!widening.loc || found == readers_.end()) return true;
  return std::ranges::count(found->second, widening.loc, &Node::loc) == 0;
}

bool Roundings::mayDrop(const Node& rounding) const {
  const Value *wide = rounding.input(), *narrow = rounding.result();
  if (inspected_.contains(narrow) || exact_.contains(narrow)) return false;
  // A model that reads a value both before and after rounding cares about the difference.
  if (wide->uses > 1) return false;
  if (endsOperator(rounding)) return true;

  // The model casts. That is only a way back to its dtype if it widened the value before, and does not again.
  auto source = sources_.find(wide);
  if (source == sources_.end() || source->second != narrow->type.dtype) return false;
  auto readers = readers_.find(narrow);
  auto castsBack = [&](const Node* reader) { return isWidening(*reader) && isWrittenCast(*reader); };
  return readers == readers_.end() || std::ranges::none_of(readers->second, castsBack);
}

}  // namespace ptec
