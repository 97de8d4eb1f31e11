// A reduction reads its input in the order of memory, as planes of which one dim is reduced and the other is kept.
#pragma once

#include "ptec/ops/kernel.h"

namespace ptec {

struct ReducedPlane {
  /// The offsets of its first element and of its first result.
  int64_t input, result;
  int64_t rows, columns, rowStride;
  /// Whether each row gives one result. Otherwise each column does.
  bool reducesEachRow;
};

/// Visits every element of a tensor of `sizes` once. Planes that share a result are visited by one thread, in order.
void forEachReducedPlane(const Kernel& k, const Dims& sizes, DimSet reduced,
                         FunctionRef<void(const ReducedPlane&)> visit);

}  // namespace ptec
