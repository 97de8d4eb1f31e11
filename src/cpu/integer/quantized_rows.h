#pragma once

#include "cpu/kernels/integer_kernels.h"
#include "ptec/support/tensor.h"
#include "support/checked.h"

namespace ptec::cpu {

/// A tensor that is quantized at run time. In the workspace, the scale of each row follows all the steps.
struct QuantizedRows {
  QuantizedRows(const Tensor& tensor, int rowDims)
      : count(tensor.sizes.product(0, std::max(tensor.rank() - rowDims, 0))),
        length(count == 0 ? 0 : tensor.numel() / count),
        steps(tensor.as<int8_t>()) {}

  uint64_t bytes() const { return checkedAdd(stepBytes(), checkedMul<uint64_t>(count, sizeof(ScaleAndZero))); }
  ScaleAndZero* scales() const { return reinterpret_cast<ScaleAndZero*>(steps + stepBytes()); }

  uint64_t count, length;
  int8_t* steps;

 private:
  uint64_t stepBytes() const { return alignUp(count * length, sizeof(ScaleAndZero)); }
};

}  // namespace ptec::cpu
