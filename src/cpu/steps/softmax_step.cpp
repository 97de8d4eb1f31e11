#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

class SoftmaxStep final : public Step {
 public:
  SoftmaxStep(Engine& engine, const Node& node) : Step("Softmax", node.inputs, node.outputs), engine_(engine) {}

  uint64_t prepare(Tensors /*tensors*/) override { return 0; }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    size_t width = input.rank() > 0 ? input.sizes.back() : 1;
    engine_.parallelParts(input.numel() / width, width, [&](size_t first, size_t count) {
      for (size_t row = first; row < first + count; ++row) {
        std::span powers(result.as<float>() + row * width, width);
        float factor = engine_.kernels.exponentiate(input.as<float>() + row * width, powers.data(), width, 1, nullptr);
        for (float& power : powers) power *= factor;
      }
    });
  }

 private:
  Engine& engine_;
};

}  // namespace

StepPtr makeSoftmaxStep(Engine& engine, const Graph& /*graph*/, const Node& node) {
  return node.kind == Operation::Softmax ? std::make_unique<SoftmaxStep>(engine, node) : nullptr;
}

}  // namespace ptec::xnn::run
