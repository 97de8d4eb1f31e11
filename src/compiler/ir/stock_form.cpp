#include "compiler/ir/stock_form.h"

#include "ptec/compiler/ir/builder.h"

namespace ptec {

StockForm::StockForm(const Node& node, const Graph& owner) : graph(owner.sibling()) {
  std::vector<Arg> args = node.arguments;
  for (Arg& arg : args) {
    arg.forEachOperand([&](Operand*& operand) {
      Value* outer = asValue(operand);
      if (!outer->constant) operands.push_back(outer);
      operand = outer->constant ? graph->addConstant(outer->constant) : graph->addInput(outer->type);
      operand->type = outer->type;
    });
  }
  Builder builder(*graph);
  builder.loc = node.loc;
  builder.expandsStockForms = true;
  Vals values = builder.call(*node.op, std::move(args));

  bool fits = std::ranges::equal(node.results, values,
                                 [](const Value* result, Val value) { return mayEqual(result->type, value.type()); });
  require(fits, Code::Internal, "the stock form of {} gives other types than its kernel", node.op->name);
  for (size_t i = 0; i < values.size(); ++i) {
    // Later nodes may read a size from any result of a pinned node.
    if (node.result(i)->uses == 0 && !node.pinned) continue;
    results.push_back(node.result(i));
    graph->outputs.push_back(values[i].value());
  }
  graph->removeDeadNodes();
}

}  // namespace ptec
