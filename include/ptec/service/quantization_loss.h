// What quantizing a method costs on one call, for a conversion to report.
#pragma once

#include "ptec/compiler/quantize/quantize.h"
#include "ptec/service/compare.h"

namespace ptec {

struct QuantizationLoss {
  struct Output {
    std::string name;
    bool isInteger = false;
    Difference difference;
  };

  /// "31.2 dB of signal to noise in logits, on the archive's example", or why there is no such figure.
  std::string summary() const;

  std::string method;
  /// Where the inputs came from.
  std::string source;
  /// Empty if it was measured.
  std::string whyUnknown;
  std::vector<Output> outputs;
};

/// Runs `method` on `sample` before and after `quantizeIt` changes it, if that is quick. `sample` may be null.
QuantizationLoss measureLoss(Method& method, const Sample* sample, FunctionRef<void()> quantizeIt);

}  // namespace ptec
