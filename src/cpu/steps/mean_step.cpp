// Means over whole images, summed in float64: a float32 sum of a million like numbers drifts by a percent.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

class MeanStep final : public Step {
 public:
  /// `chain` holds the tensors from the input of `op` back to `pixels`, or to their transpose.
  MeanStep(Engine& engine, const Operation& op, std::vector<TensorId> chain, TensorId pixels)
      : Step("GlobalAveragePool", {pixels}, op.outputs),
        engine_(engine),
        chain_(std::move(chain)),
        min_(op.min),
        max_(op.max) {}

  bool acceptSizes(Tensors tensors) override {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    if (isPlanar() && result.numel() != input.sizes.product(0, 2)) return false;
    int64_t channels = result.sizes.back();
    return std::ranges::all_of(chain_, [&](TensorId id) { return tensors[id].sizes.back() == channels; });
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &input = tensors[inputs[0]], &result = tensors[outputs[0]];
    size_t channels = isPlanar() ? 1 : result.sizes.back();
    size_t pixels = input.numel() / result.numel();
    size_t strips = divideUp(channels, kStrip);
    engine_.parallelParts(result.numel() / channels * strips, pixels * kStrip, [&](size_t first, size_t count) {
      for (size_t strip = first; strip < first + count; ++strip) {
        size_t image = strip / strips;
        size_t left = strip % strips * kStrip;
        average(input.as<float>() + image * pixels * channels + left, pixels, channels,
                {result.as<float>() + image * channels + left, std::min(kStrip, channels - left)});
      }
    });
  }

 private:
  /// How many channels are averaged together.
  static constexpr size_t kStrip = 16;

  /// Whether it reads the pixels before they are transposed. Each plane is then an image of one channel.
  bool isPlanar() const { return inputs[0] != chain_.back(); }

  void average(const float* first, size_t pixels, size_t channels, std::span<float> means) const {
    // With few channels, several pixels side by side fill the vectors.
    size_t abreast = std::max<size_t>(kStrip / channels, 1);
    size_t rows = pixels / abreast;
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
  std::vector<TensorId> chain_;
  float min_, max_;
};

/// Whether an operation gives the elements of its first input in their order.
bool onlyRelabels(const Uses& uses, const Operation& op) {
  if (op.kind == OpKind::Multiply) return uses.number(op.inputs[1]) == 1.0F;
  if (op.kind != OpKind::Transpose) return op.isAlias();
  Dims moved;
  for (int64_t dim : op.sizes) {
    if (uses.sizes(op.inputs[0])[dim] != 1) moved.push_back(dim);
  }
  return std::ranges::is_sorted(moved);
}

}  // namespace

StepPtr makeMeanStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  return op.kind == OpKind::GlobalAveragePool ? std::make_unique<MeanStep>(engine, op, op.inputs, op.inputs[0])
                                              : nullptr;
}

StepPtr matchStagedMeanStep(Engine& engine, const Uses& uses, const Operation& last) {
  if (last.kind != OpKind::GlobalAveragePool || !uses.isFloat(last)) return nullptr;
  std::vector<TensorId> chain = last.inputs;
  bool isStaged = false;
  while (const Operation* writer = uses.writer(chain.back())) {
    if (!uses.fusible(chain.back(), writer->kind)) break;
    bool isStage = writer->kind == OpKind::GlobalAveragePool;
    if (!isStage && !onlyRelabels(uses, *writer)) break;
    const Dims& sizes = uses.sizes(writer->inputs[0]);
    bool keepsChannels = !sizes.empty() && sizes.back() == uses.sizes(last.output()).back();
    if (!keepsChannels) break;
    isStaged |= isStage;
    chain.push_back(writer->inputs[0]);
  }
  const Operation* transpose = uses.fusible(chain.back(), OpKind::Transpose);
  if (transpose && transpose->sizes == Dims{0, 2, 3, 1})
    return std::make_unique<MeanStep>(engine, last, chain, transpose->inputs[0]);
  return isStaged ? std::make_unique<MeanStep>(engine, last, chain, chain.back()) : nullptr;
}

}  // namespace ptec::cpu
