#include "aot/torch_tensors.h"

#include <dlfcn.h>

#include <thread>

namespace ptec::aot {
namespace {

constexpr int32_t kCpu = 0;

/// Python loads LibTorch without making its symbols global.
void* findInTorch(const char* name) {
  static void* const kLibrary = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(kLibrary ? kLibrary : RTLD_DEFAULT, name);
}

template <class... T>
void call(const char* name, T... arguments) {
  auto* function = reinterpret_cast<int32_t (*)(T...)>(findInTorch(name));
  require(function != nullptr, Code::Unsupported, "the process has no LibTorch with {}", name);
  require(function(arguments...) == 0, Code::Execution, "LibTorch's {} failed", name);
}

}  // namespace

void TorchTensor::Delete::operator()(void* handle) const {
  if (void* function = findInTorch("aoti_torch_delete_tensor_object"))
    reinterpret_cast<int32_t (*)(void*)>(function)(handle);
}

Tensor TorchTensor::describe(Dims& strides) const {
  int32_t device = 0, dtype = 0;
  int64_t rank = 0;
  int64_t* sizes = nullptr;
  int64_t* steps = nullptr;
  void* data = nullptr;
  call("aoti_torch_get_device_type", handle_.get(), &device);
  require(device == kCpu, Code::Input, "the model was compiled for the CPU, and an input is on another device");
  call("aoti_torch_get_dtype", handle_.get(), &dtype);
  call("aoti_torch_get_dim", handle_.get(), &rank);
  call("aoti_torch_get_sizes", handle_.get(), &sizes);
  call("aoti_torch_get_strides", handle_.get(), &steps);
  call("aoti_torch_get_data_ptr", handle_.get(), &data);
  strides = std::span<const int64_t>(steps, rank);
  return {dtypeFromCode(dtype), std::span<const int64_t>(sizes, rank), data};
}

Tensor TorchTensor::contiguous() {
  Dims strides;
  Tensor tensor = describe(strides);
  Dims wanted = contiguousStrides(tensor.sizes);
  if (strides == wanted || tensor.numel() == 0) return tensor;
  copy_ = Buffer(byteCount(tensor.dtype, tensor.sizes));
  copyStrided(elementSize(tensor.dtype), tensor.sizes, tensor.data, strides, copy_.data(), wanted);
  return {tensor.dtype, tensor.sizes, copy_.data()};
}

void TorchTensor::assign(const Tensor& tensor) const {
  Dims strides;
  void* data = describe(strides).data;
  if (tensor.numel() > 0)
    copyStrided(elementSize(tensor.dtype), tensor.sizes, tensor.data, contiguousStrides(tensor.sizes), data, strides);
}

TorchTensor TorchTensor::copyOf(const Tensor& tensor) {
  void* handle = nullptr;
  Dims strides = contiguousStrides(tensor.sizes);
  call("aoti_torch_empty_strided", int64_t{tensor.rank()}, tensor.sizes.begin(), strides.begin(),
       static_cast<int32_t>(tensor.dtype), kCpu, int32_t{0}, &handle);
  TorchTensor copy(handle);
  copy.assign(tensor);
  return copy;
}

int torchThreadCount() {
  auto* chosen = reinterpret_cast<int (*)()>(findInTorch("omp_get_max_threads"));
  return std::max(chosen ? chosen() : static_cast<int>(std::thread::hardware_concurrency()), 1);
}

}  // namespace ptec::aot
