// Every position that a kernel takes from a tensor is checked.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

inline void checkIndexType(const Type& index) {
  check(index.dtype == DType::I64 || index.dtype == DType::I32, "indices must be int64 or int32, not {}", index);
}

inline int64_t checkedIndex(int64_t index, int64_t size) {
  require(index >= 0 && index < size, Code::Execution, "index {} is out of range for a dim of size {}", index, size);
  return index;
}

}  // namespace ptec
