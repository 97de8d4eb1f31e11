// Windows, and the short-time Fourier transform in the form that gives real and imaginary parts as a last dim.
#include <numbers>

#include "compose/idioms.h"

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

/// Each frame times a matrix of windowed cosines and sines, which folds if the window is constant.
Vals shortTimeFourier(Call& c) {
  supportOnly(!c.has("return_complex") || !c.flag("return_complex"),
              "complex tensors are not supported; call torch.stft with return_complex=False");
  supportOnly(!c.has("align_to_window") || !c.flag("align_to_window"), "stft's align_to_window is not supported");
  Val x = c.input();
  Sym size = c.sym("n_fft"), width = c.has("win_length") ? c.sym("win_length") : size, before = (size - width) / 2;
  Sym bins = !c.has("onesided") || c.flag("onesided") ? size / 2 + 1 : size;
  Val weights = c.has("window") ? c["window"].to(DType::F64) : c.b.full({width}, 1, DType::F64);
  weights = weights.op("constant_pad_nd", Shape{before, size - width - before});
  if (c.flag("normalized")) weights = weights * c.b.full({}, size, DType::F64).op("rsqrt");

  Val turns = (c.b.arange(bins).unsqueeze(1) * c.b.arange(size)).op("remainder.Tensor", size);
  Val phase = turns.to(DType::F64) * (-2 * std::numbers::pi) / size;
  Val basis = (c.b.op("stack", Vals{phase.op("cos"), phase.op("sin")}, 1) * weights).to(x.dtype()).flatten(0, 1);
  Val frames = x.op("unfold", -1, size, c.has("hop_length") ? c.sym("hop_length") : size / 4);
  return frames.op("linear", basis).op("unflatten.int", -1, Shape{bins, 2}).transpose(-3, -2);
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
    {.schema =
         "aten::stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool "
         "normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor",
     .decompose = shortTimeFourier},
};

}  // namespace

std::span<const OpDef> signalOps() { return kSignals; }

}  // namespace ptec
