#include "compiler/passes/write_back.h"

namespace ptec {
namespace {

/// The kernel calls that lead from `base` to `viewed`, first to last. Nothing if one of them cannot be undone.
std::optional<std::vector<const Node*>> invertibleSteps(const Value* base, const Value* viewed) {
  std::vector<const Node*> steps;
  for (; viewed != base; viewed = steps.back()->input()) {
    const Node* step = viewed->producer;
    bool isInvertible = step && (step->op->has(Reshapes) || step->is("aten::permute_copy") ||
                                 step->is("aten::slice_copy.Tensor") || step->is("aten::select_copy.int"));
    if (!isInvertible) return std::nullopt;
    steps.push_back(step);
  }
  std::ranges::reverse(steps);
  return steps;
}

Val undo(std::span<const Node* const> steps, Val base, Val values) {
  if (steps.empty()) return values;
  const Node& step = *steps[0];
  std::vector<Arg> args = step.arguments;
  args[0] = base;
  Val part = undo(steps.subspan(1), base.builder().call(*step.op, args)[0], values);
  if (step.op->has(Reshapes)) return part.view(base.shape());
  if (step.is("aten::permute_copy")) {
    Dims order = step.args().integers("dims");
    Dims inverse = order;
    for (int d = 0; d < order.size(); ++d) inverse[wrapDim(order[d], order.size())] = d;
    return part.permute(inverse);
  }
  args.insert(args.begin() + 1, part);
  return base.builder().call(step.is("aten::select_copy.int") ? "select_scatter" : "slice_scatter", std::move(args))[0];
}

}  // namespace

bool isInvertible(Val base, FunctionRef<Val(Val)> view) {
  Graph scratch(base.builder().graph.ops());
  Builder tracer(scratch);
  Value* placeholder = scratch.addInput(base.type());
  return invertibleSteps(placeholder, view(tracer[placeholder]).value()).has_value();
}

Val writeThroughView(Val base, Val values, FunctionRef<Val(Val)> view) {
  if (values.numel() == 0) return base;
  // Taking the view of a placeholder shows its steps, which folding would hide.
  Graph scratch(base.builder().graph.ops());
  Builder tracer(scratch);
  Value* placeholder = scratch.addInput(base.type());
  if (auto steps = invertibleSteps(placeholder, view(tracer[placeholder]).value())) return undo(*steps, base, values);

  // Any other view tells where each of its elements lies when it is taken of the positions themselves.
  Val positions = view(base.builder().arange(base.numel()).view(base.shape()));
  return base.flatten().op("index_put", Vals(positions.flatten()), values.flatten()).view(base.shape());
}

}  // namespace ptec
