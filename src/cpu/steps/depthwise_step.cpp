#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

constexpr int64_t kLargestKernel = 7;

class DepthwiseStep final : public Step {
 public:
  DepthwiseStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue)
      : Step(EnumNameOperation(node.kind) + epilogue.name, {node.inputs[0]}, {epilogue.output}),
        engine_(engine),
        node_(node),
        epilogue_(epilogue),
        filter_(engine.plain(graph.values[node.inputs[1]])),
        bias_(engine.biasOf(graph, node, node.groups)) {}

  uint64_t prepare(Tensors tensors) override {
    epilogue_.check(tensors, node_.output());
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor& image = tensors[inputs[0]];
    const Dims& sizes = tensors[node_.output()].sizes;
    const Window &h = node_.rows, &w = node_.columns;
    size_t width = image.sizes[2], resultWidth = sizes[2], channels = sizes[3];
    Finish finish = epilogue_.finish(tensors, bias_);
    engine_.parallel(sizes[0] * sizes[1], [&](size_t index, size_t) {
      int64_t picture = static_cast<int64_t>(index) / sizes[1], y = static_cast<int64_t>(index) % sizes[1];
      std::array<const float*, kLargestKernel> rows{};
      for (int64_t ky = 0; ky < h.kernel; ++ky) {
        int64_t row = y * h.stride + ky * h.dilation - h.before;
        if (row < 0 || row >= image.sizes[1]) continue;
        rows[ky] = image.as<float>() + (picture * image.sizes[1] + row) * width * channels;
      }
      engine_.kernels.depthwise({rows.data(), filter_, size_t(w.kernel), size_t(w.stride), size_t(w.before), width,
                                 resultWidth, channels,
                                 tensors[outputs[0]].as<float>() + index * resultWidth * channels, finish});
    });
  }

 private:
  Engine& engine_;
  Node node_;
  Epilogue epilogue_;
  const float *filter_, *bias_;
};

}  // namespace

StepPtr makeDepthwiseStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue) {
  const Window& w = node.columns;
  bool fits = node.kind == Operation::DepthwiseConvolution && node.groupOutputs == 1 && !epilogue.addend &&
              w.kernel == node.rows.kernel && w.kernel % 2 == 1 && w.kernel >= 3 && w.kernel <= kLargestKernel &&
              w.stride <= 2 && w.dilation == 1;
  return fits ? std::make_unique<DepthwiseStep>(engine, graph, node, epilogue) : nullptr;
}

}  // namespace ptec::xnn::run
