#include "cpu/epilogue.h"

#include "ptec/ops/infer.h"

namespace ptec::cpu {

void EpilogueMatch::checkSizes(Tensors tensors, TensorId sums) const {
  int64_t count = tensors[output].numel();
  check(tensors[sums].numel() == count && (!operand || tensors[*operand].numel() == count),
        "two tensors that had one shape on export are now {} and {}", tensors[sums].sizes,
        tensors[operand.value_or(output)].sizes);
}

Epilogue EpilogueMatch::bind(Tensors tensors, const float* bias, const float* scales) const {
  const float* other = operand ? tensors[*operand].as<float>() : nullptr;
  return {.scales = scales,
          .bias = bias,
          .addend = isGated ? nullptr : other,
          .gate = isGated ? other : nullptr,
          .min = min,
          .max = max,
          .activation = activation};
}

std::vector<TensorId> EpilogueMatch::inputsWith(TensorId input) const {
  return operand ? std::vector{input, *operand} : std::vector{input};
}

Epilogue offsetBy(Epilogue whole, size_t offset, size_t channel) {
  if (whole.scales) whole.scales += channel;
  if (whole.bias) whole.bias += channel;
  if (whole.addend) whole.addend += offset;
  if (whole.gate) whole.gate += offset;
  return whole;
}

}  // namespace ptec::cpu
