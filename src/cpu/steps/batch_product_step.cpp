// Products of two batches of matrices, whose right side is packed on each call.
#include "cpu/packed_matrix.h"
#include "cpu/steps/steps.h"
#include "cpu/strided_matrices.h"
#include "support/checked.h"

namespace ptec::cpu {
namespace {

/// The matrices of `operand` when its batch dims are broadcast to those of `result`.
StridedMatrices broadcastMatrices(const Dims& operand, Dims result, bool isTransposed) {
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
  BatchProductStep(Engine& engine, const Operation& op)
      : Step("BatchMatrixMultiply", op.inputs, op.outputs), engine_(engine), isTransposed_(op.transposesWeights) {}

  uint64_t prepare(Tensors tensors) override {
    const Dims& result = tensors[outputs[0]].sizes;
    left_ = broadcastMatrices(tensors[inputs[0]].sizes, result, /*isTransposed=*/false);
    right_ = broadcastMatrices(tensors[inputs[1]].sizes, result, isTransposed_);
    threadFloats_ = checkedMul(right_.rows, engine_.padded(std::min(right_.columns, engine_.kernels.panelWidth)));
    return checkedMul<uint64_t>(threadFloats_, engine_.threads * sizeof(float));
  }

  void run(Tensors tensors, void* scratch) override {
    const Tensor& result = tensors[outputs[0]];
    size_t depth = right_.rows, width = right_.columns, panelWidth = engine_.kernels.panelWidth;
    if (depth == 0) {
      std::fill_n(result.as<float>(), result.numel(), 0);
      return;
    }
    size_t panels = divideUp(width, panelWidth);
    engine_.parallel(left_.count() * panels, [&](size_t task, size_t thread) {
      size_t matrix = task / panels;
      size_t column = task % panels * panelWidth;
      float* memory = static_cast<float*>(scratch) + thread * threadFloats_;
      PackedMatrix panel{
          .kernels = &engine_.kernels, .depth = depth, .columns = std::min(panelWidth, width - column), .data = memory};
      const float* source = right_.row(tensors[inputs[1]], matrix, 0) + column * right_.columnStride;
      panel.packPanel(0, source, right_.rowStride, right_.columnStride, memory);
      panel.multiply({.a = left_.row(tensors[inputs[0]], matrix, 0),
                      .aStride = left_.rowStride,
                      .count = left_.rows,
                      .c = result.as<float>() + matrix * left_.rows * width + column,
                      .cStride = width});
    });
  }

 private:
  Engine& engine_;
  bool isTransposed_;
  StridedMatrices left_, right_;
  size_t threadFloats_ = 0;
};

}  // namespace

StepPtr makeBatchProductStep(Engine& engine, const Subgraph& graph, const Operation& op) {
  if (op.kind != OpKind::BatchMatrixMultiply) return nullptr;
  // XNNPACK keeps one running sum for each result, which drifts on flat data.
  constexpr int64_t kLongestRunningSum = 1024;
  bool isLong = graph.tensors[op.inputs[0]].sizes.back() > kLongestRunningSum;
  // The check that follows XNNPACK's product negates its left side, and would then negate the right side too.
  bool hasOneOperand = op.inputs[0] == op.inputs[1];
  return isLong || hasOneOperand ? std::make_unique<BatchProductStep>(engine, op) : nullptr;
}

}  // namespace ptec::cpu
