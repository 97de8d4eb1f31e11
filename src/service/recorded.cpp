#include "ptec/service/recorded.h"

#include "compiler/import/generalize.h"
#include "ptec/compiler/import/trace.h"
#include "ptec/compiler/passes/passes.h"

namespace ptec {
namespace {

/// Unused calls count too: the function may have read the size of their result, and nothing would show it.
void checkCalls(const Graph& graph) {
  Problems problems;
  for (const Node* node : graph.nodes) {
    try {
      require(std::ranges::all_of(typesOfCall(graph, *node->op, node->arguments), &Type::isStatic), Code::Unsupported,
              "the size of this result depends on the data, but a recording keeps only the example's; use `where` "
              "instead, or export the model with torch.export");
    } catch (Error& error) {
      error.where = node->loc;
      problems.add(std::move(error));
    }
  }
  problems.throwIfAny();
}

void makeWeightsInputs(Method& method) {
  for (Input& input : method.inputs) {
    if (input.role != Role::Constant) input = {input.name};
  }
  std::vector<TreeSpec> arguments(std::ranges::count(method.inputs, Role::User, &Input::role));
  method.inputNesting = TreeSpec::ofArguments(std::move(arguments)).text();
}

}  // namespace

Method methodOf(std::span<const Recording> recordings, const OpTable& ops, const CaptureOptions& options) {
  require(!recordings.empty(), Code::Usage, "a capture needs an example of its inputs");
  Model traces;
  for (const Recording& recording : recordings) traces.push_back(readRecording(recording, ops));
  checkCalls(*traces[0].graph);
  for (Method& trace : traces) removeDeadCode(trace);
  generalize(traces);

  Method method = std::move(traces[0]);
  if (options.weights == CaptureOptions::Weights::Inputs) makeWeightsInputs(method);
  if (options.weights == CaptureOptions::Weights::Constants) {
    functionalize(method);
  } else if (options.functionalize || options.decompose) {
    functionalizeKeepingWeights(method);
  }
  if (options.decompose) decompose(method);
  return method;
}

}  // namespace ptec
