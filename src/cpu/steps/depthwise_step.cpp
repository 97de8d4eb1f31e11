// Depthwise convolutions with small square filters, a row of the result at a time.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

class DepthwiseStep final : public Step {
 public:
  DepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue)
      : Step(epilogue.stepName(toString(op.kind)), {op.inputs[0]}, {epilogue.output}),
        engine_(engine),
        op_(op),
        epilogue_(epilogue),
        filter_(engine.plain(graph.tensors[op.inputs[1]])),
        bias_(engine.biasOf(graph, op, op.groups)) {}

  uint64_t prepare(Tensors tensors) override {
    epilogue_.checkSizes(tensors, op_.output());
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor& image = tensors[inputs[0]];
    const Dims& sizes = tensors[op_.output()].sizes;
    const Window &h = op_.rows, &w = op_.columns;
    size_t width = image.sizes[2], resultWidth = sizes[2], channels = sizes[3];
    Epilogue epilogue = epilogue_.bind(tensors, bias_);
    engine_.parallel(sizes[0] * sizes[1], [&](size_t index, size_t /*thread*/) {
      int64_t picture = static_cast<int64_t>(index) / sizes[1];
      int64_t y = static_cast<int64_t>(index) % sizes[1];
      std::array<const float*, kLargestDepthwiseKernel> rows{};
      for (int64_t ky = 0; ky < h.kernel; ++ky) {
        int64_t row = y * h.stride + ky * h.dilation - h.padBefore;
        if (row < 0 || row >= image.sizes[1]) continue;
        rows[ky] = image.as<float>() + (picture * image.sizes[1] + row) * width * channels;
      }
      engine_.kernels.depthwise({.rows = rows.data(),
                                 .filter = filter_,
                                 .kernel = size_t(w.kernel),
                                 .stride = size_t(w.stride),
                                 .padding = size_t(w.padBefore),
                                 .width = width,
                                 .resultWidth = resultWidth,
                                 .channels = channels,
                                 .result = tensors[outputs[0]].as<float>() + index * resultWidth * channels,
                                 .epilogue = epilogue});
    });
  }

 private:
  Engine& engine_;
  Operation op_;
  EpilogueMatch epilogue_;
  const float *filter_, *bias_;
};

}  // namespace

bool hasDepthwiseKernel(const Operation& op) {
  if (op.kind != OpKind::DepthwiseConvolution || op.groupOutputs != 1) return false;
  const Window& w = op.columns;
  bool isOddSquare = w.kernel == op.rows.kernel && w.kernel % 2 == 1;
  return isOddSquare && w.kernel >= 3 && w.kernel <= kLargestDepthwiseKernel && w.stride <= 2 && w.dilation == 1;
}

StepPtr makeDepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  if (!hasDepthwiseKernel(op) || epilogue.operand) return nullptr;
  return std::make_unique<DepthwiseStep>(engine, graph, op, epilogue);
}

}  // namespace ptec::cpu
