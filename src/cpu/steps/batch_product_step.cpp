// Products of two batches of matrices, whose right side is packed on each call.
#include "cpu/matrix.h"
#include "cpu/matrix_layout.h"
#include "cpu/steps/steps.h"
#include "support/checked.h"

namespace ptec::xnn::run {
namespace {

/// The layout of `operand` when its batch dims are broadcast to those of `result`.
MatrixLayout layoutOf(const Dims& operand, Dims result, bool isTransposed) {
  int rank = result.size();
  Dims strides = broadcastStrides(operand, rank);
  result[rank - 2] = operand[operand.size() - 2];
  result[rank - 1] = operand.back();
  if (isTransposed) {
    std::swap(result[rank - 2], result[rank - 1]);
    std::swap(strides[rank - 2], strides[rank - 1]);
  }
  return {result, strides};
}

class BatchProductStep final : public Step {
 public:
  BatchProductStep(Engine& engine, const Node& node)
      : Step("BatchMatrixMultiply", node.inputs, node.outputs),
        engine_(engine),
        isTransposed_((node.flags & TransposedWeights) != 0) {}

  uint64_t prepare(Tensors tensors) override {
    const Dims& result = tensors[outputs[0]].sizes;
    left_ = layoutOf(tensors[inputs[0]].sizes, result, /*isTransposed=*/false);
    right_ = layoutOf(tensors[inputs[1]].sizes, result, isTransposed_);
    threadFloats_ = checkedMul(right_.rows, engine_.padded(std::min(right_.columns, engine_.kernels.panelWidth)));
    return checkedMul<uint64_t>(threadFloats_, engine_.threads * sizeof(float));
  }

  void run(Tensors tensors, void* scratch) override {
    const Tensor& result = tensors[outputs[0]];
    size_t depth = right_.rows, width = right_.columns, panelWidth = engine_.kernels.panelWidth;
    if (depth == 0) return void(std::fill_n(result.as<float>(), result.numel(), 0));
    size_t panels = divideUp(width, panelWidth);
    engine_.parallel(left_.offsets.size() * panels, [&](size_t task, size_t thread) {
      size_t matrix = task / panels, column = task % panels * panelWidth;
      float* memory = static_cast<float*>(scratch) + thread * threadFloats_;
      PackedMatrix panel{&engine_.kernels, depth, std::min(panelWidth, width - column), memory};
      panel.packPanel(0, right_.row(tensors[inputs[1]], matrix, 0) + column * right_.columnStride, right_.rowStride,
                      right_.columnStride, memory);
      panel.multiply({left_.row(tensors[inputs[0]], matrix, 0), left_.rowStride, left_.rows,
                      result.as<float>() + matrix * left_.rows * width + column, width});
    });
  }

 private:
  Engine& engine_;
  bool isTransposed_;
  MatrixLayout left_, right_;
  size_t threadFloats_ = 0;
};

}  // namespace

StepPtr makeBatchProductStep(Engine& engine, const Graph& graph, const Node& node) {
  // XNNPACK keeps one running sum for each result, which drifts on flat data. And the check that follows it cannot
  // tell a NaN from an infinity in the product of a matrix with itself.
  constexpr int64_t kLongestRunningSum = 1024;
  bool fits = node.kind == Operation::BatchMatrixMultiply &&
              (graph.values[node.inputs[0]].sizes.back() > kLongestRunningSum || node.inputs[0] == node.inputs[1]);
  return fits ? std::make_unique<BatchProductStep>(engine, node) : nullptr;
}

}  // namespace ptec::xnn::run
