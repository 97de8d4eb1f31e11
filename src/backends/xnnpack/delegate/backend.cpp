#include "backends/xnnpack/delegate/backend.h"

#include "cpu/partition.h"
#include "cpu/selection.h"

namespace ptec::xnn::run {
namespace {

class Loader final : public DelegateLoader {
 public:
  Loader(const LoadContext& context, Variant variant)
      : context_(context), library_(context), engine_(variant, context), workspace_(context.budget) {}

  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    Graph graph(plan.blob, &weights);
    graph.bindConstants(plan.constantInputs, weights);
    // Weights are packed by these sizes, so they have to be checked first.
    std::vector<Tensor> declared = declaredTensors(graph);
    for (size_t i = 0; i < declared.size(); ++i) graph.values[i].sizes = declared[i].sizes;
    std::vector<StepPtr> steps = selectSteps(graph, library_, engine_);
    return std::make_unique<Partition>(std::move(graph), std::move(steps), workspace_, context_.budget);
  }

 private:
  LoadContext context_;
  Library library_;
  Engine engine_;
  Workspace workspace_;
};

DelegateOutline outline(const DelegatePlan& plan) {
  Graph graph(plan.blob, nullptr);
  DelegateOutline result{graph.inputCount()};
  for (const Node& node : graph.nodes) result.operators.emplace_back(EnumNameOperation(node.kind));
  return result;
}

}  // namespace
}  // namespace ptec::xnn::run

namespace ptec {

int xnnpackVariantCount() { return static_cast<int>(xnn::run::supportedVariants().size()); }

Backend xnnpackBackend(int variant) {
  auto open = [variant](const LoadContext& context) {
    return std::make_unique<xnn::run::Loader>(context, xnn::run::supportedVariants().at(variant));
  };
  return {"XnnpackBackend", open, xnn::run::outline, true};
}

}  // namespace ptec
