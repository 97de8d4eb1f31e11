// Depthwise convolutions of int8 images. Their sums are small enough to be exact as floats, and x86 and WebAssembly
// have no quicker way to multiply single bytes, so they run on the float32 kernel, a row at a time.
#include "cpu/steps/integer_steps.h"

namespace ptec::cpu {
namespace {

class IntegerDepthwiseStep final : public Step {
 public:
  IntegerDepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue)
      : Step(epilogue.stepName(toString(op.kind)), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        op_(op),
        epilogue_(epilogue),
        results_(engine, graph, op, epilogue, /*weightSums=*/nullptr, /*shift=*/0),
        channels_(narrow<size_t>(op.groups)),
        filter_(Buffer::copyOf(graph.tensors[op.inputs[1]].contents.value().read().bytes())) {
    engine.budget.spend(filter_.size(), "weights");
    std::vector<int32_t> bias = integerBias(graph, op, channels_);
    bias_ = engine.weightArena.copyOf(std::vector<float>(bias.begin(), bias.end()));
  }

  uint64_t prepare(Tensors tensors) override {
    constexpr size_t kTasksPerThread = 2;
    epilogue_.checkSizes(tensors, op_.output());
    const Dims& result = tensors[op_.output()].sizes;
    size_t bands = engine_.threads == 1 ? 1 : divideUp(kTasksPerThread * engine_.threads, result[0]);
    bandRows_ = divideUp(result[1], bands);
    rowFloats_ = roundUp(tensors[inputs[0]].sizes[2] * channels_, kLineFloats);
    threadFloats_ = op_.rows.kernel * rowFloats_ + roundUp(result[2] * channels_, kLineFloats) + kLineFloats;
    return sizeof(float) * (filterFloats() + uint64_t{threadFloats_} * engine_.threads);
  }

  void run(Tensors tensors, void* scratch) override {
    auto* filter = static_cast<float*>(scratch);
    engine_.integers.widenSteps(reinterpret_cast<const int8_t*>(filter_.data()), filter_.size(), /*zeroPoint=*/0,
                                filter);
    const Dims& result = tensors[op_.output()].sizes;
    size_t height = result[1], bands = divideUp(height, bandRows_);
    engine_.parallel(result[0] * bands, [&](size_t task, size_t thread) {
      size_t top = task % bands * bandRows_;
      float* memory = filter + filterFloats() + thread * threadFloats_;
      convolveBand(tensors, task / bands, top, std::min(top + bandRows_, height), filter, memory);
    });
  }

 private:
  static constexpr size_t kLineFloats = kCacheLine / sizeof(float);

  size_t filterFloats() const { return roundUp(filter_.size(), kLineFloats) + kLineFloats; }

  /// `memory` has a place for each of the image rows under the filter, and then one for a row of sums.
  void convolveBand(Tensors tensors, size_t picture, size_t top, size_t bottom, const float* filter,
                    float* memory) const {
    const Tensor& image = tensors[inputs[0]];
    const Dims& sizes = tensors[op_.output()].sizes;
    const Window &h = op_.rows, &w = op_.columns;
    size_t width = image.sizes[2], resultWidth = sizes[2];
    float* sums = memory + h.kernel * rowFloats_;
    int64_t widenedEnd = 0;
    for (size_t y = top; y < bottom; ++y) {
      std::array<const float*, kLargestDepthwiseKernel> rows{};
      for (int64_t ky = 0; ky < h.kernel; ++ky) {
        int64_t row = static_cast<int64_t>(y) * h.stride + ky - h.padBefore;
        if (row < 0 || row >= image.sizes[1]) continue;
        float* place = memory + row % h.kernel * rowFloats_;
        rows[ky] = place;
        if (row < widenedEnd) continue;
        const int8_t* steps = image.as<int8_t>() + (picture * image.sizes[1] + row) * width * channels_;
        engine_.integers.widenSteps(steps, width * channels_, results_.paddingOf(tensors, picture), place);
        widenedEnd = row + 1;
      }
      engine_.kernels.depthwise({.rows = rows.data(),
                                 .filter = filter,
                                 .kernel = size_t(w.kernel),
                                 .stride = size_t(w.stride),
                                 .padding = size_t(w.padBefore),
                                 .width = width,
                                 .resultWidth = resultWidth,
                                 .channels = channels_,
                                 .result = sums,
                                 .epilogue = {.bias = bias_}});
      SumBlock block{sums, channels_, resultWidth, channels_, /*isFloat=*/true};
      results_.store(tensors, results_.inputScales(tensors), block, (picture * sizes[1] + y) * resultWidth, /*left=*/0);
    }
  }

  Engine& engine_;
  Operation op_;
  EpilogueMatch epilogue_;
  IntegerResults results_;
  size_t channels_;
  Buffer filter_;
  const float* bias_ = nullptr;
  size_t bandRows_ = 0, rowFloats_ = 0, threadFloats_ = 0;
};

}  // namespace

StepPtr makeIntegerDepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op,
                                 const EpilogueMatch& epilogue) {
  if (!engine.own.plainFloats || !hasDepthwiseKernel(op) || op.rows.dilation != 1) return nullptr;
  return std::make_unique<IntegerDepthwiseStep>(engine, graph, op, epilogue);
}

}  // namespace ptec::cpu
