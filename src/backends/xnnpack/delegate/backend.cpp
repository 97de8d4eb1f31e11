#include "backends/xnnpack/delegate/backend.h"

#include "backends/xnnpack/delegate/library.h"
#include "backends/xnnpack/delegate/partition.h"

namespace ptec::xnn::run {
namespace {

class Loader final : public DelegateLoader {
 public:
  explicit Loader(const LoadContext& context) : context_(context), library_(context), workspace_(context.budget) {}

  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    Graph graph(plan.blob, &weights);
    // Weights are packed by these sizes, so they have to be checked first.
    std::vector<Tensor> declared = declaredTensors(graph);
    for (size_t i = 0; i < declared.size(); ++i) graph.values[i].sizes = declared[i].sizes;
    std::vector<StepPtr> steps = makeSteps(graph);
    return std::make_unique<Partition>(std::move(graph), std::move(steps), workspace_, context_.budget);
  }

 private:
  std::vector<StepPtr> makeSteps(const Graph& graph) {
    std::vector<StepPtr> steps;
    // A tensor that is quantized by row has scales that only XNNPACK can hold, so it is made by each step that reads
    // it.
    std::vector<const Node*> quantizers(graph.values.size());
    for (const Node& node : graph.nodes) {
      if (node.kind == Operation::Convert && graph.values[node.output()].dtype == DataType::QDInt8) {
        quantizers[node.output()] = &node;
      } else if (!isAlias(node)) {
        steps.push_back(library_.makeStep(graph, node, quantizers[node.inputs[0]]));
      }
    }
    return steps;
  }

  LoadContext context_;
  Library library_;
  Workspace workspace_;
};

DelegateOutline outline(const DelegatePlan& plan) {
  Graph graph(plan.blob, nullptr);
  DelegateOutline result{graph.inputCount()};
  for (const Node& node : graph.nodes) result.operators.emplace_back(EnumNameOperation(node.kind));
  return result;
}

std::unique_ptr<DelegateLoader> open(const LoadContext& context) { return std::make_unique<Loader>(context); }

}  // namespace
}  // namespace ptec::xnn::run

ptec::Backend ptec::xnnpackBackend() { return {"XnnpackBackend", xnn::run::open, xnn::run::outline, true}; }
