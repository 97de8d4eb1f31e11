// Max and average pools, which leave out their padding.
#include "cpu/steps/steps.h"

namespace ptec::cpu {
namespace {

/// The taps of a window that lie inside the image, along one dim.
struct Taps {
  Taps(const Window& w, int64_t position, int64_t size) {
    int64_t start = position * w.stride - w.padBefore;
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
  PoolStep(Engine& engine, const Operation& op)
      : Step(toString(op.kind), op.inputs, op.outputs), engine_(engine), op_(op) {}

  uint64_t prepare(Tensors tensors) override {
    columns_.clear();
    for (int64_t x = 0; x < tensors[outputs[0]].sizes[2]; ++x) {
      columns_.emplace_back(op_.columns, x, tensors[inputs[0]].sizes[2]);
    }
    return 0;
  }

  void run(Tensors tensors, void* /*scratch*/) override {
    const Tensor &image = tensors[inputs[0]], &result = tensors[outputs[0]];
    auto pool = op_.kind == OpKind::MaxPool ? engine_.kernels.maxPool : engine_.kernels.averagePool;
    size_t height = result.sizes[1], channels = image.sizes[3];
    size_t rowFloats = image.sizes[2] * channels;
    engine_.parallelParts(result.sizes[0] * height, rowFloats * op_.rows.kernel, [&](size_t first, size_t count) {
      PoolArea area{.rowStride = rowFloats * size_t(op_.rows.dilation),
                    .columnStride = channels * size_t(op_.columns.dilation),
                    .channels = channels,
                    .result = result.as<float>() + first * columns_.size() * channels,
                    .min = op_.min,
                    .max = op_.max};
      for (size_t row = first; row < first + count; ++row) {
        Taps rows(op_.rows, static_cast<int64_t>(row % height), image.sizes[1]);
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
  Operation op_;
  /// For each column of the result.
  std::vector<Taps> columns_;
};

}  // namespace

StepPtr makePoolStep(Engine& engine, const Subgraph& /*graph*/, const Operation& op) {
  bool isPool = op.kind == OpKind::MaxPool || op.kind == OpKind::AveragePool;
  return isPool ? std::make_unique<PoolStep>(engine, op) : nullptr;
}

}  // namespace ptec::cpu
