#include <utility>

#include "compiler/passes/halves.h"
#include "compiler/passes/roundings.h"
#include "ptec/compiler/ir/builder.h"

namespace ptec {
namespace {

/// Adding float16's lowest number to a score rounds the score away, so a row that is masked throughout attends to all
/// keys alike. Float32 has 13 more bits, and does the same with a mask that is lower by as many.
Val deepenedForFloat32(Val mask) {
  Val hides = mask <= -0x1p15;
  bool isKnownToHideNothing = mask.value()->constant && hides.op("any").value()->constant->number() == 0.0;
  return isKnownToHideNothing ? mask : where(hides, mask * 0x1p13, mask);
}

class HalfWidener {
 public:
  explicit HalfWidener(Graph& graph) : graph_(graph), b_(graph), roundings_(graph) {}

  void run() {
    // The analysis describes the graph as it is now, so it is asked before anything changes.
    for (Node* node : graph_.nodes) {
      if (!isRounding(*node) || !roundings_.mayDrop(*node)) continue;
      dropped_.insert(node);
      const Node* sum = node->input()->producer;
      Value* mask = sum && node->result()->type.dtype == DType::F16 ? roundings_.softmaxMaskOf(*sum) : nullptr;
      if (mask) maskPositions_[sum] = sum->input(0) == mask ? 0 : 1;
    }
    if (dropped_.empty()) return;
    for (Node* node : std::exchange(graph_.nodes, {})) visit(*node);
    for (Value*& output : graph_.outputs) output = replacementOf(output);
    graph_.removeDeadNodes();
  }

 private:
  Value* replacementOf(Value* value) const {
    auto found = replacements_.find(value);
    return found == replacements_.end() ? value : found->second;
  }

  void visit(Node& node) {
    b_.loc = node.loc;
    node.replaceInputs([&](Value* input) { return replacementOf(input); });
    if (auto masked = maskPositions_.find(&node); masked != maskPositions_.end())
      node.arguments[masked->second] = deepenedForFloat32(b_[node.input(masked->second)]);
    graph_.nodes.push_back(&node);

    if (dropped_.contains(&node)) unrounded_[node.result()] = node.input();
    if (rearrangesFloats(node)) rearrangeUnrounded(node);
    if (isWidening(node) && unrounded_.contains(node.input()) && !roundings_.showsDigits(node))
      replacements_[node.result()] = unrounded_[node.input()];
  }

  /// Repeats the node in float32. Those who still want 16 bits get its results rounded.
  void rearrangeUnrounded(const Node& node) {
    bool readsUnrounded = false, readsNarrow = false;
    node.forEachInput([&](const Value* input) {
      if (isHalf(input->type.dtype)) (unrounded_.contains(input) ? readsUnrounded : readsNarrow) = true;
    });
    // A 16-bit cache is updated as it is, rather than widened and rounded again.
    if (!readsUnrounded || (readsNarrow && roundings_.isReturned(node.result()))) return;

    std::vector<Arg> args = node.arguments;
    for (Arg& arg : args) {
      arg.forEachOperand([&](Operand*& operand) {
        if (!isHalf(operand->type.dtype)) return;
        auto found = unrounded_.find(asValue(operand));
        operand = found != unrounded_.end() ? found->second : b_[asValue(operand)].to(DType::F32).value();
      });
    }
    Types types;
    for (const Value* result : node.results) types.push_back(result->type.with(DType::F32));
    const Node& wide = graph_.addNode(*node.op, std::move(args), types, node.loc);
    for (size_t i = 0; i < types.size(); ++i) {
      Value* rounded = b_[wide.result(i)].to(node.result(i)->type.dtype).value();
      rounded->name = node.result(i)->name;
      replacements_[node.result(i)] = rounded;
      unrounded_[rounded] = wide.result(i);
    }
  }

  Graph& graph_;
  Builder b_;
  Roundings roundings_;
  std::unordered_set<const Node*> dropped_;
  /// For a sum of float16 scores and a mask, which of its arguments is the mask.
  std::unordered_map<const Node*, size_t> maskPositions_;
  /// For a 16-bit value, the float32 one that it was rounded from.
  std::unordered_map<const Value*, Value*> unrounded_;
  std::unordered_map<const Value*, Value*> replacements_;
};

}  // namespace

void widenHalves(Method& method) {
  method.graph->removeDeadNodes();
  method.graph->forEachGraph([](Graph& graph) {
    if (std::ranges::any_of(graph.nodes, [](const Node* node) { return isRounding(*node); })) HalfWidener(graph).run();
  });
}

}  // namespace ptec
