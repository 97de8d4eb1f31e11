#pragma once

#include "cpu/step.h"

namespace ptec::cpu {

/// Supplies the operations that the engine has no kernel for. The XNNPACK delegate implements it.
class OperatorLibrary {
 public:
  virtual ~OperatorLibrary() = default;

  /// A step that runs `op` alone, and need not keep NaN. If its input is quantized by row, `quantize` is the operation
  /// that does so, and the step runs that first; otherwise it is null.
  virtual StepPtr makeStep(const Subgraph& graph, const Operation& op, const Operation* quantize) = 0;
};

}  // namespace ptec::cpu
