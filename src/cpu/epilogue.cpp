#include "cpu/epilogue.h"

#include "ptec/ops/infer.h"

namespace ptec::cpu {

void EpilogueMatch::checkSizes(Tensors tensors, TensorId sums) const {
  int64_t count = tensors[output].numel();
  check(tensors[sums].numel() == count && (!addend || tensors[*addend].numel() == count),
        "two tensors that had one shape on export are now {} and {}", tensors[sums].sizes,
        tensors[addend.value_or(output)].sizes);
}

Epilogue EpilogueMatch::bind(Tensors tensors, const float* bias, const float* scales) const {
  return {.scales = scales,
          .bias = bias,
          .addend = addend ? tensors[*addend].as<float>() : nullptr,
          .min = min,
          .max = max,
          .activation = activation};
}

std::vector<TensorId> EpilogueMatch::inputsWith(TensorId input) const {
  return addend ? std::vector{input, *addend} : std::vector{input};
}

Epilogue offsetBy(Epilogue whole, size_t offset, size_t channel) {
  if (whole.scales) whole.scales += channel;
  if (whole.bias) whole.bias += channel;
  if (whole.addend) whole.addend += offset;
  return whole;
}

}  // namespace ptec::cpu
