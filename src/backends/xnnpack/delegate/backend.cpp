// The delegate decodes XNNPACK's blob for our CPU engine, and lends the engine XNNPACK's operators.
#include "backends/xnnpack/delegate/backend.h"

#include "backends/xnnpack/delegate/decoder.h"
#include "backends/xnnpack/delegate/operators.h"
#include "cpu/executor.h"
#include "cpu/faster_kernels.h"

namespace ptec {
namespace {

class XnnpackLoader final : public DelegateLoader {
 public:
  XnnpackLoader(const LoadContext& context, cpu::EngineConfig config)
      : library_(xnn::makeOperatorLibrary(context)), engine_(config, context) {}

  std::unique_ptr<Delegate> load(const DelegatePlan& plan, const NamedData& weights) override {
    return std::make_unique<cpu::Executor>(xnn::decode(plan, weights, halves_), engine_, *library_);
  }

 private:
  std::unique_ptr<cpu::OperatorLibrary> library_;
  cpu::Engine engine_;
  xnn::HalfWidening halves_;
};

DelegateOutline outlineBlob(const DelegatePlan& plan) {
  cpu::Subgraph graph = xnn::decodeWithoutWeights(plan);
  DelegateOutline outline{.inputCount = graph.inputCount()};
  for (const cpu::Operation& op : graph.operations) outline.operators.emplace_back(toString(op.kind));
  return outline;
}

Backend backendWith(std::function<cpu::EngineConfig()> configOf) {
  auto open = [configOf = std::move(configOf)](const LoadContext& context) {
    return std::make_unique<XnnpackLoader>(context, configOf());
  };
  return {
      .id = "XnnpackBackend", .open = open, .outline = outlineBlob, .isStock = true, .kernels = &cpu::fasterKernels()};
}

}  // namespace

Backend xnnpackBackend() { return backendWith(cpu::chosenConfig); }

Backend xnnpackBackend(const cpu::EngineConfig& config) {
  return backendWith([config] { return config; });
}

}  // namespace ptec
