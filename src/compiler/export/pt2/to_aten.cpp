#include "compiler/export/pt2/to_aten.h"

#include "compiler/ir/structure.h"
#include "compiler/partition/decompose_refused.h"
#include "ptec/compiler/ir/copy.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/compiler/passes/replay.h"
#include "support/checks.h"

namespace ptec {
namespace {

/// These differ from their namesakes in ATen only by what they refuse.
bool hasNamesake(const Op& op) { return op.name == "ptec::linear" || op.name == "ptec::matmul"; }

/// Whether `node` is what `Builder::assertTrue` adds.
bool isAssertion(const Node& node) {
  return node.pinned && node.is("aten::index_select") && node.result()->uses == 0 &&
         node.result()->type.dtype == DType::U8;
}

class ToAten final : public Replay {
  Vals onCall(const Node& node, std::vector<Arg> args) override {
    if (isAssertion(node)) return restoreAssertion(node, builder().number(args.back()));
    builder().expandsLate = node.op->name.starts_with("ptec::") && !hasNamesake(*node.op);
    builder().expandsStockForms = builder().expandsLate;
    return Replay::onCall(node, std::move(args));
  }

  Vals onDelegate(const Node& node, std::vector<Arg> args) override {
    return onGraph(*node.bodies[0], valsOf(args[1]));
  }

  /// Undoes `Builder::assertTrue`, whose unused result a reader would drop.
  Vals restoreAssertion(const Node& node, Val failed) {
    Graph& graph = builder().graph;
    Val holds = failed.sum({0}).eq(0);
    std::string message = node.loc ? node.loc->op : "";
    if (message.starts_with(kCheckPrefix))
      message = message.substr(kCheckPrefix.size(), message.size() - kCheckPrefix.size() - 1);
    graph.addNode(graph.ops()["aten::_assert_async.msg"], {holds, message}, {}, node.loc);
    return {};
  }
};

void separateOutputs(Graph& graph) {
  std::unordered_set<const Value*> seen;
  for (Value*& output : graph.outputs) {
    if (!output->producer || !seen.insert(output).second)
      output = graph.addNode(graph.ops()["aten::clone"], {output, Arg()}, {output->type}, nullptr).result();
  }
}

}  // namespace

std::string targetOf(const Op& op) {
  std::vector<std::string_view> parts = split(op.name, "::");
  require(parts.size() == 2 && (parts[0] != "ptec" || hasNamesake(op)), Code::Unsupported,
          "this needs {}, which PyTorch does not have; save the text IR instead", op.name);
  return format("torch.ops.{}.{}{}", hasNamesake(op) ? "aten" : parts[0], parts[1],
                parts[1].find('.') == std::string_view::npos ? ".default" : "");
}

Method toAten(const Method& method) {
  Method functional = copyMethod(method);
  functionalizeKeepingWeights(functional);
  decomposeRefused(*functional.graph, /*targets=*/{});
  Method result = ToAten().run(functional);
  result.graph->forEachGraph([](Graph& graph) { separateOutputs(graph); });
  return result;
}

}  // namespace ptec
