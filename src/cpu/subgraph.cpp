#include "cpu/subgraph.h"

namespace ptec::cpu {
namespace {

struct DataTypeInfo {
  std::string_view name;
  int bits;
};

DataTypeInfo infoOf(DataType dtype) {
  switch (dtype) {
    case DataType::F32: return {"F32", 32};
    case DataType::F16: return {"F16", 16};
    case DataType::BF16: return {"BF16", 16};
    case DataType::Int32: return {"Int32", 32};
    case DataType::QInt8: return {"QInt8", 8};
    case DataType::QUInt8: return {"QUInt8", 8};
    case DataType::QInt32: return {"QInt32", 32};
    case DataType::QCInt8: return {"QCInt8", 8};
    case DataType::QCInt32: return {"QCInt32", 32};
    case DataType::QCInt4: return {"QCInt4", 4};
    case DataType::QBInt4: return {"QBInt4", 4};
    case DataType::QDInt8: return {"QDInt8", 8};
  }
  __builtin_unreachable();
}

}  // namespace

std::string_view toString(DataType dtype) { return infoOf(dtype).name; }

std::string_view toString(OpKind kind) {
#define PTEC_NAME(name) #name,
  static constexpr std::string_view kNames[] = {PTEC_CPU_OP_KINDS(PTEC_NAME)};
#undef PTEC_NAME
  return kNames[static_cast<size_t>(kind)];
}

uint64_t TensorInfo::bytes(const Dims& actualSizes) const {
  int bits = infoOf(dtype).bits;
  if (bits >= 8) return byteCount(DType::U8, {actualSizes.product(), bits / 8});
  if (actualSizes.empty()) return 1;
  // Each row of 4-bit weights starts on a whole byte.
  int64_t rows = actualSizes.product(0, actualSizes.size() - 1);
  return byteCount(DType::U8, {rows, (actualSizes.back() + 1) / 2});
}

std::vector<float> channelScales(const TensorInfo& filter, size_t channels) {
  std::vector<float> scales(channels, filter.quantization.scale);
  bool hasList = filter.dtype == DataType::QCInt8 || filter.dtype == DataType::QCInt4;
  if (hasList) std::memcpy(scales.data(), filter.quantization.scales.data(), channels * sizeof(float));
  return scales;
}

bool isConvolution(OpKind kind) {
  return kind == OpKind::Convolution || kind == OpKind::DepthwiseConvolution || kind == OpKind::TransposedConvolution;
}

bool Subgraph::hasConstantWeights(const Operation& op) const {
  auto isConstant = [&](TensorId id) { return tensors[id].contents.has_value(); };
  return std::all_of(op.inputs.begin() + 1, op.inputs.end(), isConstant);
}

}  // namespace ptec::cpu
