// Makes a mixture of experts run only the experts that its rows are routed to.
//
// A loop takes one group of rows at each turn, and a tree of branches leads to that group's expert. Each expert stays
// an ordinary linear layer, which can be quantized and delegated, and the stock runtime can run it all.
#include "compiler/ir/structure.h"
#include "compiler/passes/row_runs.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/rewrite.h"

namespace ptec {
namespace {

/// Multiplies `rows` by matrix `group` of the constant `matrices`. The group is known to be in [first, end).
Val applyExpert(Val rows, Val group, const ConstantPtr& matrices, int64_t first, int64_t end) {
  Builder& outer = rows.builder();
  if (end - first == 1) return rows.op("matmul", outer.constant(matrices).select(0, first));

  int64_t middle = first + (end - first) / 2;
  std::vector<std::unique_ptr<Graph>> branches;
  for (auto [from, to] : {std::pair(first, middle), std::pair(middle, end)}) {
    Graph& branch = *branches.emplace_back(outer.graph.sibling());
    Builder inner(branch);
    inner.loc = outer.loc;
    Val innerRows = inner[branch.addInput(rows.type())];
    Val innerGroup = inner[branch.addInput(group.type())];
    branch.outputs = {applyExpert(innerRows, innerGroup, matrices, from, to).value()};
  }
  return outer.call(outer.graph.ops()[kCond], {group < middle, Vals{rows, group}}, std::move(branches))[0];
}

Vals loopOverGroups(const Node& node, Builder& b) {
  Val rows = b[node.input()];
  Val matrices = b[node.input("matrices")];
  int64_t mostRows = rows.size(0).upperBound();
  if (mostRows == Range::kUnbounded) return {};
  Val ends = b[node.input("ends")].to(DType::I64).op("minimum", rows.size(0));

  return fillInRuns(node.result()->type, /*dim=*/0, ends.amax({0}, /*keepdim=*/true), [&](RowRun& run) {
    // The first group that ends after the start, which skips the empty ones.
    Val group = (run.body(ends) > run.start).to(DType::I64).op("argmax", 0, /*keepdim=*/true);
    run.endAt(run.body(ends).op("index_select", 0, group), mostRows);
    Val routed = run.body(rows).op("index_select", 0, run.positions);
    if (const ConstantPtr& weights = matrices.value()->constant)
      return applyExpert(routed, group, weights, 0, matrices.size(0).fixed());
    return routed.op("matmul", run.body(matrices).op("index_select", 0, group).squeeze(0));
  });
}

constexpr Rule kRouteExperts[] = {{"route-experts", "ptec::grouped_matmul", loopOverGroups}};

}  // namespace

void routeExperts(Method& method) { rewrite(*method.graph, kRouteExperts); }

}  // namespace ptec
