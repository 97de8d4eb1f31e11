// Window functions.
#include <numbers>

#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// A window function: `shape` maps the phase, from 0 to 2 pi, to the weight.
Val window(const Call& c, FunctionRef<Val(Val)> shape) {
  Sym length = c.sym("window_length");
  DType dtype = c.dtypeOr(DType::F32);
  if (length == 1) return c.b.full({1}, 1, dtype);
  Sym period = !c.has("periodic") || c.flag("periodic") ? length : length - 1;
  return shape(c.b.arange(length, DType::F64) * (2 * std::numbers::pi) / period).to(dtype);
}

Vals hann(Call& c) {
  return window(c, [](Val phase) { return 0.5 - 0.5 * phase.op("cos"); });
}

Vals hamming(Call& c) {
  return window(c, [](Val phase) { return 0.54 - 0.46 * phase.op("cos"); });
}

Vals blackman(Call& c) {
  return window(c, [](Val phase) { return 0.42 - 0.5 * phase.op("cos") + 0.08 * (2 * phase).op("cos"); });
}

constexpr OpDef kSignals[] = {
    {.schema = "aten::hann_window(int window_length, *, ScalarType? dtype=None) -> Tensor", .decompose = hann},
    {.schema = "aten::hann_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None) -> Tensor",
     .decompose = hann},
    {.schema = "aten::hamming_window(int window_length, *, ScalarType? dtype=None) -> Tensor", .decompose = hamming},
    {.schema = "aten::hamming_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None) -> Tensor",
     .decompose = hamming},
    {.schema = "aten::blackman_window(int window_length, *, ScalarType? dtype=None) -> Tensor", .decompose = blackman},
    {.schema = "aten::blackman_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None) -> Tensor",
     .decompose = blackman},
};

}  // namespace

std::span<const OpDef> signalOps() { return kSignals; }

}  // namespace ptec
