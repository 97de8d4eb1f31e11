// Means over whole images, summed in float64: a float32 sum of a million like numbers drifts by a percent.
#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

class MeanStep final : public Step {
 public:
  /// `chain` holds the values from the input of `node` back to the pixels.
  MeanStep(Engine& engine, const Node& node, std::vector<int> chain)
      : Step("GlobalAveragePool", {chain.back()}, node.outputs),
        engine_(engine),
        chain_(std::move(chain)),
        min_(node.min),
        max_(node.max) {}

  bool fits(Tensors tensors) const override {
    int64_t channels = tensors[outputs[0]].sizes.back();
    return std::ranges::all_of(chain_, [&](int value) { return tensors[value].sizes.back() == channels; });
  }

  uint64_t prepare(Tensors /*tensors*/) override { return 0; }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    size_t channels = result.sizes.back(), pixels = input.numel() / result.numel(), strips = divideUp(channels, kStrip);
    engine_.parallelParts(result.numel() / channels * strips, pixels * kStrip, [&](size_t first, size_t count) {
      for (size_t strip = first; strip < first + count; ++strip) {
        size_t image = strip / strips, left = strip % strips * kStrip;
        average(input.as<float>() + image * pixels * channels + left, pixels, channels,
                {result.as<float>() + image * channels + left, std::min(kStrip, channels - left)});
      }
    });
  }

 private:
  static constexpr size_t kStrip = 16;

  void average(const float* first, size_t pixels, size_t channels, std::span<float> means) const {
    // With few channels, several pixels side by side fill the vectors.
    size_t abreast = std::max<size_t>(kStrip / channels, 1), rows = pixels / abreast;
    std::array<double, kStrip> sums;
    engine_.kernels.sumColumns(first, rows, abreast * channels, abreast * means.size(), sums.data());
    for (size_t c = 0; c < means.size(); ++c) {
      double sum = 0;
      for (size_t i = 0; i < abreast; ++i) sum += sums[i * channels + c];
      for (size_t pixel = rows * abreast; pixel < pixels; ++pixel) sum += first[pixel * channels + c];
      means[c] = std::clamp(static_cast<float>(sum) / static_cast<float>(pixels), min_, max_);
    }
  }

  Engine& engine_;
  std::vector<int> chain_;
  float min_, max_;
};

/// Whether a node gives the elements of its first input in their order.
bool onlyRelabels(const Uses& uses, const Node& node) {
  if (node.kind == Operation::Multiply) return uses.number(node.inputs[1]) == 1.0F;
  if (node.kind != Operation::Transpose) return isAlias(node);
  Dims moved;
  for (int64_t dim : node.sizes) {
    if (uses.sizes(node.inputs[0])[dim] != 1) moved.push_back(dim);
  }
  return std::ranges::is_sorted(moved);
}

}  // namespace

StepPtr makeMeanStep(Engine& engine, const Graph& /*graph*/, const Node& node) {
  return node.kind == Operation::GlobalAveragePool ? std::make_unique<MeanStep>(engine, node, node.inputs) : nullptr;
}

StepPtr matchStagedMean(Engine& engine, const Uses& uses, const Node& node) {
  if (node.kind != Operation::GlobalAveragePool || !uses.isFloat(node)) return nullptr;
  std::vector<int> chain = node.inputs;
  bool isStaged = false;
  while (const Node* writer = uses.writer(chain.back())) {
    bool isStage = writer->kind == Operation::GlobalAveragePool;
    const Dims& sizes = uses.sizes(writer->inputs[0]);
    if (!uses.fusible(chain.back(), writer->kind) || (!isStage && !onlyRelabels(uses, *writer)) || sizes.empty() ||
        sizes.back() != uses.sizes(node.output()).back())
      break;
    isStaged |= isStage;
    chain.push_back(writer->inputs[0]);
  }
  return isStaged ? std::make_unique<MeanStep>(engine, node, chain) : nullptr;
}

}  // namespace ptec::xnn::run
