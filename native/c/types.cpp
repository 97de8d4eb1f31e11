#include "types.h"

namespace ptec::c {
namespace {

static_assert(PTEC_MAX_RANK == kMaxRank);

ptec_port portInC(const Port& port) {
  ptec_port result{.name = port.name.c_str(),
                   .dtype = static_cast<ptec_dtype>(port.type.dtype),
                   .rank = static_cast<int32_t>(port.type.rank()),
                   .is_mutated = port.mutated};
  for (int d = 0; d < result.rank; ++d) {
    Range range = port.type.shape[d].range();
    result.min_sizes[d] = std::max<int64_t>(range.min, 0);
    result.max_sizes[d] = range.max;
  }
  return result;
}

DType dtypeFromC(ptec_dtype code) {
  try {
    return dtypeFromCode(code);
  } catch (const Error&) {
    fail(Code::Usage, "{} is not a ptec_dtype", code);
  }
}

}  // namespace

Tensor fromC(const ptec_tensor& tensor) {
  require(tensor.rank >= 0 && tensor.rank <= kMaxRank, Code::Usage, "a tensor's rank must be from 0 to {}, not {}",
          kMaxRank, tensor.rank);
  Tensor result{dtypeFromC(tensor.dtype), Dims(std::span(tensor.sizes, tensor.rank)), const_cast<void*>(tensor.data)};
  if (byteCount(result.dtype, result.sizes) > 0) given(tensor.data, "data");
  return result;
}

ptec_tensor toC(const Tensor& tensor) {
  ptec_tensor result{.dtype = static_cast<ptec_dtype>(tensor.dtype), .rank = tensor.rank(), .data = tensor.data};
  std::ranges::copy(tensor.sizes, result.sizes);
  return result;
}

MethodTable::MethodTable(const Session& session) {
  for (const std::string& name : session.methodNames()) {
    const MethodMetadata& signature = session.signature(name);
    methods_.push_back({.name = signature.name.c_str(),
                        .input_count = signature.inputs.size(),
                        .inputs = add(signature.inputs),
                        .output_count = signature.outputs.size(),
                        .outputs = add(signature.outputs)});
  }
}

const ptec_port* MethodTable::add(const std::vector<Port>& ports) {
  std::vector<ptec_port>& added = ports_.emplace_back();
  for (const Port& port : ports) added.push_back(portInC(port));
  return added.data();
}

}  // namespace ptec::c
