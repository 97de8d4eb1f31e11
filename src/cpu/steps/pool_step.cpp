// Max and average pools, which leave out their padding.
#include "cpu/steps/steps.h"

namespace ptec::xnn::run {
namespace {

/// The taps of a window that lie inside the image, along one dim.
struct Taps {
  Taps(const Window& w, int64_t position, int64_t size) {
    int64_t start = position * w.stride - w.before;
    int64_t skipped = start < 0 ? (w.dilation - 1 - start) / w.dilation : 0;
    start += skipped * w.dilation;
    if (start >= size || skipped >= w.kernel) return;
    first = start;
    count = std::min(w.kernel - skipped, (size - 1 - start) / w.dilation + 1);
  }
  size_t first = 0, count = 0;
};

class PoolStep final : public Step {
 public:
  PoolStep(Engine& engine, const Node& node)
      : Step(EnumNameOperation(node.kind), node.inputs, node.outputs), engine_(engine), node_(node) {}

  uint64_t prepare(Tensors tensors) override {
    columns_.clear();
    for (int64_t x = 0; x < tensors[outputs[0]].sizes[2]; ++x) {
      columns_.emplace_back(node_.columns, x, tensors[inputs[0]].sizes[2]);
    }
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &image = tensors[inputs[0]], &result = tensors[outputs[0]];
    auto pool = node_.kind == Operation::MaxPool ? engine_.kernels.maxPool : engine_.kernels.averagePool;
    size_t height = result.sizes[1], channels = image.sizes[3], rowFloats = image.sizes[2] * channels;
    engine_.parallelParts(result.sizes[0] * height, rowFloats * node_.rows.kernel, [&](size_t first, size_t count) {
      PoolArea area{.rowStride = rowFloats * size_t(node_.rows.dilation),
                    .columnStride = channels * size_t(node_.columns.dilation),
                    .channels = channels,
                    .result = result.as<float>() + first * columns_.size() * channels,
                    .min = node_.min,
                    .max = node_.max};
      for (size_t row = first; row < first + count; ++row) {
        Taps rows(node_.rows, static_cast<int64_t>(row % height), image.sizes[1]);
        const float* top = image.as<float>() + (row / height * image.sizes[1] + rows.first) * rowFloats;
        area.rows = rows.count;
        for (const Taps& columns : columns_) {
          area.first = top + columns.first * channels;
          area.columns = columns.count;
          pool(area);
          area.result += channels;
        }
      }
    });
  }

 private:
  Engine& engine_;
  Node node_;
  /// For each column of the result.
  std::vector<Taps> columns_;
};

}  // namespace

StepPtr makePoolStep(Engine& engine, const Graph& /*graph*/, const Node& node) {
  bool fits = node.kind == Operation::MaxPool || node.kind == Operation::AveragePool;
  return fits ? std::make_unique<PoolStep>(engine, node) : nullptr;
}

}  // namespace ptec::xnn::run
