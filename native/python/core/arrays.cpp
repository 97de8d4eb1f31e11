#include "arrays.h"

#include <nanobind/stl/string.h>

namespace ptec::python {
namespace {

using Kind = nb::dlpack::dtype_code;

constexpr std::pair<DType, Kind> kKinds[] = {
    {DType::U8, Kind::UInt},     {DType::I8, Kind::Int},       {DType::I16, Kind::Int},   {DType::I32, Kind::Int},
    {DType::I64, Kind::Int},     {DType::F16, Kind::Float},    {DType::F32, Kind::Float}, {DType::F64, Kind::Float},
    {DType::C64, Kind::Complex}, {DType::C128, Kind::Complex}, {DType::Bool, Kind::Bool}, {DType::BF16, Kind::Bfloat}};

nb::dlpack::dtype inDlpack(DType dtype) {
  Kind kind = std::ranges::find(kKinds, dtype, &std::pair<DType, Kind>::first)->second;
  return {static_cast<uint8_t>(kind), static_cast<uint8_t>(8 * elementSize(dtype)), 1};
}

DType dtypeOfArray(const nb::ndarray<nb::ro>& array, const Port& port) {
  for (auto [dtype, kind] : kKinds) {
    if (inDlpack(dtype) == array.dtype()) return dtype;
  }
  fail(Code::Input, "{} has a dtype that ptec lacks; it must be {}", port.name, longName(port.type.dtype));
}

OwnedTensor convertedTo(DType dtype, const Tensor& tensor) {
  Buffer memory(byteCount(dtype, tensor.sizes));
  convertElements(tensor.dtype, tensor.data, 1, dtype, memory.data(), tensor.numel());
  return {dtype, tensor.sizes, std::move(memory)};
}

bool isContiguous(const Dims& sizes, const Dims& strides) {
  Dims wanted = contiguousStrides(sizes);
  for (int d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && strides[d] != wanted[d]) return false;
  }
  return true;
}

}  // namespace

GivenTensors::GivenTensors(nb::handle given, const std::vector<Port>& ports) {
  if (nb::isinstance<nb::dict>(given)) {
    std::vector<std::string> names;
    for (nb::handle name : given) names.push_back(nb::cast<std::string>(name));
    matchInputNames({.inputs = ports}, names);
    for (const Port& port : ports) add(given[port.name.c_str()], port);
    return;
  }
  if (nb::len(given) != ports.size()) {
    fail(Code::Input, "{} tensor{} needed ({}), not {}", ports.size(), ports.size() == 1 ? " is" : "s are",
         join(ports, ", ", [](const Port& port) { return port.name; }), nb::len(given));
  }
  for (nb::handle value : given) add(value, ports[views_.size()]);
}

void GivenTensors::add(nb::handle value, const Port& port) {
  nb::ndarray<nb::ro>& array = borrowed_.emplace_back();
  require(nb::try_cast(value, array, /*convert=*/false), Code::Input,
          "{} is no array of numbers; give a NumPy array, or anything else with DLPack", port.name);
  require(array.device_type() == nb::device::cpu::value, Code::Input, "{} is on another device; copy it to the CPU",
          port.name);
  Tensor tensor{dtypeOfArray(array, port), std::span(array.shape_ptr(), array.ndim()), const_cast<void*>(array.data())};
  auto useInstead = [&](const OwnedTensor& changed) {
    changed_.push_back(changed.data);
    tensor = changed.view();
  };

  Dims strides(std::span(array.stride_ptr(), array.ndim()));
  if (tensor.numel() > 0 && !isContiguous(tensor.sizes, strides)) {
    Buffer memory(byteCount(tensor.dtype, tensor.sizes));
    copyStrided(elementSize(tensor.dtype), tensor.sizes, tensor.data, strides, memory.data(),
                contiguousStrides(tensor.sizes));
    useInstead({tensor.dtype, tensor.sizes, std::move(memory)});
  }
  if (port.type.dtype == DType::BF16 && tensor.dtype == DType::F32) useInstead(convertedTo(DType::BF16, tensor));
  if (port.type.dtype != tensor.dtype) useInstead(adaptInput(port, OwnedTensor::copyOf(tensor)));
  views_.push_back(tensor);
}

std::vector<OwnedTensor> GivenTensors::copies() const {
  std::vector<OwnedTensor> tensors;
  for (const Tensor& view : views_) tensors.push_back(OwnedTensor::copyOf(view));
  return tensors;
}

OwnedTensor copyForNumpy(const Tensor& tensor) {
  return tensor.dtype == DType::BF16 ? convertedTo(DType::F32, tensor) : OwnedTensor::copyOf(tensor);
}

nb::object toNumpy(OwnedTensor copy) {
  std::array<size_t, kMaxRank> shape{};
  std::ranges::copy(copy.sizes, shape.begin());
  void* data = copy.view().data;
  nb::capsule owner(new Blob(std::move(copy.data)), [](void* blob) noexcept { delete static_cast<Blob*>(blob); });
  return nb::ndarray<nb::numpy>(data, copy.sizes.size(), shape.data(), owner, nullptr, inDlpack(copy.dtype)).cast();
}

}  // namespace ptec::python
