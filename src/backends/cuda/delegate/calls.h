// The dispatches that cuBLAS and cuDNN do.
#pragma once

#include "backends/cuda/delegate/device.h"
#include "runtime/kernel_plan/frame.h"

namespace ptec::cuda {

/// Puts a dispatch, whose sizes and addresses are settled, on the stream. It allocates nothing, so it can be captured.
using Enqueue = std::function<void()>;

struct Operands {
  DType dtype;
  bool allowsTf32;
  void* result;
  void* left;
  void* right;
};

/// These need a result, and operands, that are not empty.
Enqueue prepareProduct(Device& device, const codegen::Product& product, const codegen::Frame& frame, Operands operands);
Enqueue prepareConvolution(Device& device, const codegen::Convolution& convolution, const codegen::Frame& frame,
                           Operands operands);

}  // namespace ptec::cuda
