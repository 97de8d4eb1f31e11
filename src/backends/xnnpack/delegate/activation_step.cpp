#include "backends/xnnpack/delegate/activations.h"
#include "backends/xnnpack/delegate/matrix.h"

namespace ptec::xnn::run {
namespace {

class ActivationStep final : public Step {
 public:
  ActivationStep(Engine& engine, Activation activation, int input, int output)
      : Step(std::string(toString(activation)), {input}, {output}), engine_(engine), activation_(activation) {}

  uint64_t prepare(Tensors /*tensors*/) override { return 0; }

  void run(Tensors tensors, void* /*scratch*/) override {
    constexpr size_t kBlock = 8 << 10;
    size_t count = tensors[outputs[0]].numel();
    engine_.parallel(divideUp(count, kBlock), [&](size_t block, size_t) {
      size_t first = block * kBlock;
      engine_.kernels.activate(activation_, tensors[inputs[0]].as<float>() + first,
                               tensors[outputs[0]].as<float>() + first, std::min(kBlock, count - first));
    });
  }

 private:
  Engine& engine_;
  Activation activation_;
};

}  // namespace

StepPtr makeActivationStep(Engine& engine, Activation activation, int input, int output) {
  return std::make_unique<ActivationStep>(engine, activation, input, output);
}

}  // namespace ptec::xnn::run
