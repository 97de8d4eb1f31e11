#include "backends/xnnpack/delegate/backend.h"

#include "backends/xnnpack/delegate/partition.h"
#include "backends/xnnpack/delegate/selection.h"

namespace ptec::xnn::run {
namespace {

class Loader final : public DelegateLoader {
 public:
  Loader(const LoadContext& context, const VectorKernels* kernels)
      : context_(context), library_(context), workspace_(context.budget) {
    if (kernels) engine_.emplace(*kernels, context);
  }

  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    Graph graph(plan.blob, &weights);
    graph.bindConstants(plan.constantInputs, weights);
    // Weights are packed by these sizes, so they have to be checked first.
    std::vector<Tensor> declared = declaredTensors(graph);
    for (size_t i = 0; i < declared.size(); ++i) graph.values[i].sizes = declared[i].sizes;
    std::vector<StepPtr> steps = selectSteps(graph, library_, engine_ ? &*engine_ : nullptr);
    return std::make_unique<Partition>(std::move(graph), std::move(steps), workspace_, context_.budget);
  }

 private:
  LoadContext context_;
  Library library_;
  std::optional<Engine> engine_;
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

int xnnpackVariantCount() { return static_cast<int>(xnn::run::supportedKernels().size()) + 1; }

Backend xnnpackBackend(int variant) {
  auto open = [variant](const LoadContext& context) {
    std::vector<const xnn::run::VectorKernels*> kernels = xnn::run::supportedKernels();
    return std::make_unique<xnn::run::Loader>(context, variant < std::ssize(kernels) ? kernels[variant] : nullptr);
  };
  return {"XnnpackBackend", open, xnn::run::outline, true};
}

}  // namespace ptec
