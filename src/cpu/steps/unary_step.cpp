// Functions of one element. XNNPACK keeps only those that it computes exactly, such as `Abs` and `Floor`.
#include <cmath>
#include <functional>

#include "cpu/patterns/activations.h"
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

using UnaryKernel = std::function<void(const float* x, float* y, size_t count)>;

class UnaryStep final : public Step {
 public:
  UnaryStep(Engine& engine, std::string_view name, TensorId input, TensorId output, UnaryKernel kernel)
      : Step(name, {input}, {output}), engine_(engine), kernel_(std::move(kernel)) {}

  void run(Tensors tensors, void* /*scratch*/) override {
    engine_.parallelParts(tensors[outputs[0]].numel(), 1, [&](size_t first, size_t count) {
      kernel_(tensors[inputs[0]].as<float>() + first, tensors[outputs[0]].as<float>() + first, count);
    });
  }

 private:
  Engine& engine_;
  UnaryKernel kernel_;
};

template <class Function>
UnaryKernel eachElement(Function function) {
  return [function](const float* x, float* y, size_t count) { std::transform(x, x + count, y, function); };
}

UnaryKernel unaryKernelOf(const VectorKernels& kernels, const Operation& op) {
  switch (op.kind) {
    case OpKind::Clamp:
      return [&kernels, min = op.min, max = op.max](const float* x, float* y, size_t count) {
        kernels.clamp(x, y, count, min, max);
      };
    // Only ExecuTorch's exporter delegates these.
    case OpKind::SquareRoot: return eachElement([](float x) { return std::sqrt(x); });
    case OpKind::ReciprocalSquareRoot: return eachElement([](float x) { return 1 / std::sqrt(x); });
    case OpKind::Log: return eachElement([](float x) { return std::log(x); });
    case OpKind::Sin: return eachElement([](float x) { return std::sin(x); });
    case OpKind::Cos: return eachElement([](float x) { return std::cos(x); });
    default: return nullptr;
  }
}

}  // namespace

StepPtr makeUnaryStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  UnaryKernel kernel = unaryKernelOf(engine.kernels, op);
  if (!kernel) return nullptr;
  return std::make_unique<UnaryStep>(engine, toString(op.kind), op.inputs[0], op.output(), kernel);
}

StepPtr makeActivationStep(Engine& engine, Activation activation, TensorId input, TensorId output) {
  UnaryKernel kernel = [&engine, activation](const float* x, float* y, size_t count) {
    engine.kernels.activate(activation, x, y, /*rows=*/1, /*stride=*/0, count);
  };
  return std::make_unique<UnaryStep>(engine, toString(activation), input, output, kernel);
}

}  // namespace ptec::cpu
