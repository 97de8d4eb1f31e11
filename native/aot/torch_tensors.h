// LibTorch's tensors, through its stable C interface. That is looked up in the process that loaded us, so a compiled
// library links no LibTorch and works with any release.
#pragma once

#include "ptec/support/tensor.h"

namespace ptec::aot {

/// Owns an AtenTensorHandle.
class TorchTensor {
 public:
  explicit TorchTensor(void* handle) : handle_(handle) {}
  static TorchTensor copyOf(const Tensor& tensor);

  /// Its elements in row-major order: its own memory if it is contiguous, or else a copy that lasts as long as this.
  Tensor contiguous();
  /// `tensor` must have the same dtype and sizes.
  void assign(const Tensor& tensor) const;
  void* release() { return handle_.release(); }

 private:
  struct Delete {
    void operator()(void* handle) const;
  };
  /// The elements lie as `strides` says.
  Tensor describe(Dims& strides) const;

  std::unique_ptr<void, Delete> handle_;
  Buffer copy_;
};

/// What `torch.set_num_threads` last chose, or else the number of cores.
int torchThreadCount();

}  // namespace ptec::aot
