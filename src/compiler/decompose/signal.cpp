// Window functions.
#include <numbers>

#include "compiler/decompose/idioms.h"
#include "ptec/support/limits.h"

namespace ptec {
namespace {

/// A window function: `weightAt` maps positions, from -1 at the window's start to 1 at its end, to their weights.
/// The positions are a constant, so the window folds however long it is.
Val window(const Call& c, FunctionRef<Val(Val)> weightAt) {
  int64_t length = c.integer("window_length");
  DType dtype = c.dtypeOr(DType::F32);
  limitAllocation(byteCount(DType::F64, {length}));
  if (length <= 1) return c.b.full({length}, 1, dtype);
  int64_t period = !c.has("periodic") || c.flag("periodic") ? length : length - 1;
  std::vector<double> positions;
  for (int64_t i = 0; i < length; ++i)
    positions.push_back(static_cast<double>(2 * i - period) / static_cast<double>(period));
  return weightAt(c.b.constant(positions, DType::F64)).to(dtype);
}

Val harmonic(Val positions, int order) { return (order * std::numbers::pi * positions).op("cos"); }

Vals hann(Call& c) {
  return window(c, [](Val x) { return 0.5 + 0.5 * harmonic(x, 1); });
}

Vals hamming(Call& c) {
  double alpha = c.has("alpha") ? c.number("alpha") : 0.54;
  double beta = c.has("beta") ? c.number("beta") : 0.46;
  return window(c, [&](Val x) { return alpha + beta * harmonic(x, 1); });
}

Vals blackman(Call& c) {
  return window(c, [](Val x) { return 0.42 + 0.5 * harmonic(x, 1) + 0.08 * harmonic(x, 2); });
}

Vals bartlett(Call& c) {
  return window(c, [](Val x) { return 1 - x.op("abs"); });
}

Vals kaiser(Call& c) {
  Val beta = c.b.full({}, c.has("beta") ? c.number("beta") : 12, DType::F64);
  return window(c, [&](Val x) { return (beta * (1 - x * x).op("sqrt")).op("i0") / beta.op("i0"); });
}

#define PTEC_TAPER(name, parameters, function)                                                       \
  {.schema = "aten::" name "(int window_length" parameters ", *, ScalarType? dtype=None) -> Tensor", \
   .decompose = (function)}
#define PTEC_TAPERS(name, function) \
  PTEC_TAPER(name, "", function), PTEC_TAPER(name ".periodic", ", bool periodic", function)

constexpr OpDef kSignals[] = {
    PTEC_TAPERS("bartlett_window", bartlett),
    PTEC_TAPERS("blackman_window", blackman),
    PTEC_TAPERS("hamming_window", hamming),
    PTEC_TAPER("hamming_window.periodic_alpha", ", bool periodic, float alpha", hamming),
    PTEC_TAPER("hamming_window.periodic_alpha_beta", ", bool periodic, float alpha, float beta", hamming),
    PTEC_TAPERS("hann_window", hann),
    PTEC_TAPERS("kaiser_window", kaiser),
    PTEC_TAPER("kaiser_window.beta", ", bool periodic, float beta", kaiser),
};

}  // namespace

std::span<const OpDef> signalOps() { return kSignals; }

}  // namespace ptec
