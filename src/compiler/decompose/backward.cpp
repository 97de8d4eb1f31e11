// Operators that compute gradients, which a model may also call directly.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Val summedAlongDim(const Call& c, Val x) { return x.rank() == 0 ? x : x.sum({c.dim()}, /*keepdim=*/true); }

Vals softmaxBackward(Call& c) {
  Val gradient = c.input();
  return c["output"] * (gradient - summedAlongDim(c, gradient * c["output"]));
}

Vals logSoftmaxBackward(Call& c) { return c.input() - c["output"].op("exp") * summedAlongDim(c, c.input()); }

Vals maxPoolBackward(Call& c) {
  Val zeros = filledLike(c["self"], 0);
  return zeros.flatten(-2).op("scatter_add", -1, c["indices"].flatten(-2), c.input().flatten(-2)).view(zeros.shape());
}

#define PTEC_OF_SOFTMAX "(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor"

constexpr OpDef kBackward[] = {
    {.schema = "aten::_softmax_backward_data" PTEC_OF_SOFTMAX, .traits = RoundsOnce, .decompose = softmaxBackward},
    {.schema = "aten::_log_softmax_backward_data" PTEC_OF_SOFTMAX,
     .traits = RoundsOnce,
     .decompose = logSoftmaxBackward},
    {.schema = "aten::native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor",
     .decompose = [](Call& c) -> Vals { return c.input() * c["mask"] * c["scale"]; }},
    {.schema = "aten::max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] "
               "stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor",
     .traits = RoundsOnce,
     .decompose = maxPoolBackward},
};

}  // namespace

std::span<const OpDef> backwardOps() { return kBackward; }

}  // namespace ptec
