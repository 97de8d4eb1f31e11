#include "compiler/passes/write_back.h"

namespace ptec {
namespace {

/// The kernel calls that lead from `base` to `viewed`, first to last. Nothing if one of them cannot be undone.
std::optional<std::vector<const Node*>> invertibleCalls(const Value* base, const Value* viewed) {
  std::vector<const Node*> calls;
  while (viewed != base) {
    const Node* call = viewed->producer;
    bool isInvertible = call && (call->op->has(Reshapes) || call->is("aten::permute_copy") ||
                                 call->is("aten::slice_copy.Tensor") || call->is("aten::select_copy.int"));
    if (!isInvertible) return std::nullopt;
    calls.push_back(call);
    viewed = call->input();
  }
  std::ranges::reverse(calls);
  return calls;
}

Val undo(std::span<const Node* const> calls, Val base, Val values) {
  if (calls.empty()) return values;
  const Node& call = *calls[0];
  std::vector<Arg> args = call.arguments;
  args[0] = base;
  Val part = undo(calls.subspan(1), base.builder().call(*call.op, args)[0], values);
  if (call.op->has(Reshapes)) return part.view(base.shape());
  if (call.is("aten::permute_copy")) {
    Dims order = call.args().integers("dims");
    Dims inverse = order;
    for (int d = 0; d < order.size(); ++d) inverse[wrapDim(order[d], order.size())] = d;
    return part.permute(inverse);
  }
  args.insert(args.begin() + 1, part);
  std::string_view scatter = call.is("aten::select_copy.int") ? "select_scatter" : "slice_scatter";
  return base.builder().call(scatter, std::move(args))[0];
}

}  // namespace

bool isInvertible(Val base, FunctionRef<Val(Val)> view) {
  Graph scratch(base.builder().graph.ops());
  Builder tracer(scratch);
  Value* placeholder = scratch.addInput(base.type());
  return invertibleCalls(placeholder, view(tracer[placeholder]).value()).has_value();
}

Val writeThroughView(Val base, Val values, FunctionRef<Val(Val)> view) {
  if (values.numel() == 0) return base;
  // Taking the view of a placeholder shows its calls, which folding would hide.
  Graph scratch(base.builder().graph.ops());
  Builder tracer(scratch);
  Value* placeholder = scratch.addInput(base.type());
  if (auto calls = invertibleCalls(placeholder, view(tracer[placeholder]).value())) return undo(*calls, base, values);

  // For any other view, take it of a tensor of positions. That tells where each of its elements lies in `base`.
  Val positions = view(base.builder().arange(base.numel()).view(base.shape()));
  return base.flatten().op("index_put", Vals(positions.flatten()), values.flatten()).view(base.shape());
}

}  // namespace ptec
