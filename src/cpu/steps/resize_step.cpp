// Bilinear resizing as a weighted sum. XNNPACK takes differences, which makes NaN of an infinity.
#include "cpu/steps/steps.h"
#include "ptec/ops/infer.h"

namespace ptec::cpu {
namespace {

/// Where each of `to` pixels lies among `from` pixels that are `stride` apart.
void findNeighbours(const Operation& op, int64_t from, int64_t to, size_t stride, std::vector<Neighbours>& found) {
  bool alignsCentres = !op.alignsCorners && !op.alignsStarts;
  float scale = op.alignsCorners ? float(from - 1) / float(std::max<int64_t>(to - 1, 1)) : float(from) / float(to);
  found.clear();
  for (int64_t i = 0; i < to; ++i) {
    float position = alignsCentres ? std::max(scale * (float(i) + 0.5F) - 0.5F, 0.0F) : scale * float(i);
    int64_t before = std::min(static_cast<int64_t>(position), from - 1);
    int64_t after = from == to ? before : std::min(before + 1, from - 1);
    // A dim that keeps its size is copied. A weight of 0 would make NaN of an infinity.
    float share = from == to ? 0.5F : std::min(position - float(before), 1.0F);
    found.push_back({.offsets = {size_t(before) * stride, size_t(after) * stride}, .weights = {1 - share, share}});
  }
}

class ResizeStep final : public Step {
 public:
  ResizeStep(Engine& engine, const Operation& op)
      : Step("ResizeBilinear", op.inputs, op.outputs), engine_(engine), op_(op) {}

  uint64_t prepare(Tensors tensors) override {
    const Dims &from = tensors[inputs[0]].sizes, &to = tensors[outputs[0]].sizes;
    check(from.product() > 0, "the empty image {} cannot be resized", from);
    findNeighbours(op_, from[1], to[1], from[2] * from[3], rows_);
    findNeighbours(op_, from[2], to[2], from[3], columns_);
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &image = tensors[inputs[0]], &result = tensors[outputs[0]];
    size_t channels = image.sizes[3];
    size_t imageFloats = image.sizes.product(1, 4);
    size_t rowFloats = columns_.size() * channels;
    engine_.parallelParts(image.sizes[0] * rows_.size(), rowFloats, [&](size_t first, size_t count) {
      for (size_t row = first; row < first + count; ++row) {
        engine_.kernels.interpolate(image.as<float>() + row / rows_.size() * imageFloats, rows_[row % rows_.size()],
                                    columns_.data(), columns_.size(), channels, result.as<float>() + row * rowFloats);
      }
    });
  }

 private:
  Engine& engine_;
  Operation op_;
  std::vector<Neighbours> rows_, columns_;
};

}  // namespace

StepPtr makeResizeStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  return op.kind == OpKind::ResizeBilinear ? std::make_unique<ResizeStep>(engine, op) : nullptr;
}

}  // namespace ptec::cpu
