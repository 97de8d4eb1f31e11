// How close each result of a verification has to be.
#pragma once

#include "api/verify.h"
#include "quantize/quantize.h"

namespace ptec {

struct ResultLimits {
  /// The limit that `result` breaks, or nothing.
  std::string faultOf(const Verification::Result& result) const;

  double tolerance = 0, minAgreement = 1;
  /// In a quantized program, this passes a result that is not within `tolerance`.
  std::optional<double> minSnr;
  /// What quantization alone does to this result, where that is known.
  std::optional<Difference> simulated;
};

/// `Quantization::None` stands for a model that came quantized.
double defaultSnr(Quantization mode);

/// For each of the user's outputs, and for what is written to each input of a functionalized method, the tolerance of
/// the narrowest float that anything on the way to it is rounded to.
struct RoundingTolerances {
  std::vector<double> outputs, inputs;
};
RoundingTolerances roundingTolerances(const Method& method);

}  // namespace ptec
