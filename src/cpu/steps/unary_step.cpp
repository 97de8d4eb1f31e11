// Functions of one element. XNNPACK keeps only those that it computes exactly, such as `Abs` and `Floor`.
#include <cmath>

#include "cpu/patterns/activations.h"
#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

using Map = std::function<void(const float* x, float* y, size_t count)>;

class UnaryStep final : public Step {
 public:
  UnaryStep(Engine& engine, std::string_view name, int input, int output, Map map)
      : Step(std::string(name), {input}, {output}), engine_(engine), map_(std::move(map)) {}

  uint64_t prepare(Tensors /*tensors*/) override { return 0; }

  void run(Tensors tensors, void* /*scratch*/) override {
    engine_.parallelParts(tensors[outputs[0]].numel(), 1, [&](size_t first, size_t count) {
      map_(tensors[inputs[0]].as<float>() + first, tensors[outputs[0]].as<float>() + first, count);
    });
  }

 private:
  Engine& engine_;
  Map map_;
};

template <class Function>
Map eachElement(Function function) {
  return [function](const float* x, float* y, size_t count) { std::transform(x, x + count, y, function); };
}

Map mapOf(const VectorKernels& kernels, const Node& node) {
  switch (node.kind) {
    case Operation::Clamp:
      return [&kernels, min = node.min, max = node.max](const float* x, float* y, size_t count) {
        kernels.clamp(x, y, count, min, max);
      };
    // Only ExecuTorch's exporter delegates these.
    case Operation::SquareRoot: return eachElement([](float x) { return std::sqrt(x); });
    case Operation::ReciprocalSquareRoot: return eachElement([](float x) { return 1 / std::sqrt(x); });
    case Operation::Log: return eachElement([](float x) { return std::log(x); });
    case Operation::Sin: return eachElement([](float x) { return std::sin(x); });
    case Operation::Cos: return eachElement([](float x) { return std::cos(x); });
    default: return nullptr;
  }
}

}  // namespace

StepPtr makeUnaryStep(Engine& engine, const Graph& /*graph*/, const Node& node) {
  Map map = mapOf(engine.kernels, node);
  if (!map) return nullptr;
  return std::make_unique<UnaryStep>(engine, EnumNameOperation(node.kind), node.inputs[0], node.output(), map);
}

StepPtr makeActivationStep(Engine& engine, Activation activation, int input, int output) {
  Map map = [&engine, activation](const float* x, float* y, size_t count) {
    engine.kernels.activate(activation, x, y, count);
  };
  return std::make_unique<UnaryStep>(engine, toString(activation), input, output, map);
}

}  // namespace ptec::xnn::run
