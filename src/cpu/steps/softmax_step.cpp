// Softmax along the last dim.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

class SoftmaxStep final : public Step {
 public:
  SoftmaxStep(Engine& engine, const Operation& op) : Step("Softmax", op.inputs, op.outputs), engine_(engine) {}

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    size_t width = input.rank() > 0 ? input.sizes.back() : 1;
    engine_.parallelParts(input.numel() / width, width, [&](size_t first, size_t count) {
      for (size_t row = first; row < first + count; ++row) {
        std::span powers(result.as<float>() + row * width, width);
        float factor = engine_.kernels.exponentiate(input.as<float>() + row * width, powers.data(), width, /*scale=*/1,
                                                    /*mask=*/nullptr);
        for (float& power : powers) power *= factor;
      }
    });
  }

 private:
  Engine& engine_;
};

}  // namespace

StepPtr makeSoftmaxStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  return op.kind == OpKind::Softmax ? std::make_unique<SoftmaxStep>(engine, op) : nullptr;
}

}  // namespace ptec::cpu
