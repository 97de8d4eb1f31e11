// How close each result of a verification has to be.
#pragma once

#include "ptec/compiler/quantize/quantize.h"
#include "service/verify/verify.h"

namespace ptec {

/// How many elements of an integer result differ from the model's, over all calls.
struct Disagreement {
  double count = 0, inProgram = 0;
  /// Under quantization alone, where that is known.
  double simulated = 0;
};

struct ResultLimits {
  /// The limit that a float or an integer result breaks, or nothing.
  std::string faultOf(const Difference& difference, double snr) const;
  std::string faultOf(const Difference& difference, const Disagreement& overAllCalls) const;

  double tolerance = 0;
  /// If there is none, it follows what quantization explains.
  std::optional<double> minAgreement;
  /// In a quantized program, this passes a result that is not within `tolerance`.
  std::optional<double> minSnr;
  /// What quantization alone does to this result, where that is known.
  std::optional<Difference> simulated;
};

/// `Quantization::None` stands for a model that came quantized.
double defaultSnr(Quantization mode, bool isLanguageModel);

/// For each of the user's outputs, and for what is written to each input of a functionalized method, the tolerance of
/// the narrowest float that anything on the way to it is rounded to.
struct RoundingTolerances {
  std::vector<double> outputs, inputs;
};
RoundingTolerances roundingTolerances(const Method& method);

}  // namespace ptec
