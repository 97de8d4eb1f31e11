// PyTorch's Fourier transforms, as calls of `ptec::fourier` along one dim at a time.
#include <numeric>

#include "compiler/decompose/complex.h"
#include "ops/fft/fft.h"

namespace ptec {
namespace {

using fft::Direction;
using fft::Divisor;
using fft::Real;
using fft::Transform;

Complex transformAlong(Complex z, int64_t dim, const Transform& transform) {
  z = z.map([](Val part) { return part.to(floatOrDefault(part.dtype())); });
  Vals parts = z.re.ops("ptec::fourier", z.im, dim, transform.length, transform.direction == Direction::Inverse,
                        static_cast<int>(transform.real), static_cast<int>(transform.divisor));
  return {parts[0], parts.size() == 2 ? parts[1] : Val()};
}

/// Only the last of `dims` is halved. A size of -1 is the one that fits the input.
Vals overDims(Complex z, const Dims& dims, const Shape& sizes, const Transform& kind) {
  check(std::ssize(sizes) == dims.size() && (!dims.empty() || kind.real == Real::Neither),
        "a Fourier transform over the dims {} cannot have the sizes {}", dims, sizes);
  auto step = [&](int i, Real real) {
    Sym fitting = real == Real::Output ? 2 * (z.re.size(dims[i]) - 1) : z.re.size(dims[i]);
    z = transformAlong(z, dims[i], {kind.direction, real, kind.divisor, sizes[i] == -1 ? fitting : sizes[i]});
  };
  int last = dims.size() - 1;
  if (kind.real == Real::Input) step(last, Real::Input);
  for (int i = 0; i < (kind.real == Real::Neither ? dims.size() : last); ++i) step(i, Real::Neither);
  if (kind.real == Real::Output) step(last, Real::Output);
  return kind.real == Real::Output ? Vals(z.re) : Vals(z);
}

Vals publicTransform(const Call& c, Direction direction, Real real) {
  Complex z = complexOperand(c);
  std::string_view norm = c.has("norm") ? c.string("norm") : "backward";
  check(norm == "backward" || norm == "forward" || norm == "ortho", "there is no normalization {}", norm);
  bool divides = (norm == "forward") == (direction == Direction::Forward);
  Divisor divisor = divides ? Divisor::Length : Divisor::One;
  if (norm == "ortho") divisor = Divisor::RootOfLength;

  Shape sizes;
  if (c.has("n")) sizes = c.syms("n");
  if (c.has("s")) sizes = c.syms("s");
  int firstDim = c.has("s") ? z.re.rank() - static_cast<int>(sizes.size()) : 0;
  Dims dims = c.has("dim") ? c.integers("dim") : dimsFrom(z.re, firstDim);
  if (sizes.empty()) sizes.assign(dims.size(), -1);
  return overDims(z, dims, sizes, {direction, real, divisor});
}

template <Direction direction, Real real>
Vals transform(Call& c) {
  return publicTransform(c, direction, real);
}

Vals coreTransform(Call& c) {
  Dims dims = c.integers("dim");
  Shape sizes(dims.size(), -1);
  check(!dims.empty(), "a Fourier transform needs a dim");
  Transform kind{Direction::Forward, Real::Neither, fft::divisorNumbered(c.integer("normalization"))};
  if (c.has("onesided") && c.flag("onesided")) kind.real = Real::Input;
  if (c.has("forward") && !c.flag("forward")) kind.direction = Direction::Inverse;
  if (c.has("last_dim_size")) {
    kind = {Direction::Inverse, Real::Output, kind.divisor};
    sizes.back() = c.sym("last_dim_size");
  }
  return overDims(complexOperand(c), dims, sizes, kind);
}

/// How a short-time transform cuts a signal into frames.
struct Framing {
  Framing(const Call& c, DType dtype)
      : length(c.integer("n_fft")), hop(c.has("hop_length") ? c.integer("hop_length") : length / 4) {
    check(length > 0 && hop > 0, "frames of {} samples cannot be {} apart", length, hop);
    Sym width = c.has("win_length") ? c.sym("win_length") : length;
    before = (length - width) / 2;
    after = length - width - before;
    Val given = c.has("window") ? c["window"] : c.b.full({width}, 1, dtype);
    sameSize(given.numel(), width, "the window's length and win_length");
    // Taking its elements gives the window a fixed size, even if that of the tensor may vary.
    window = padded(take(given, 0, c.b.arange(width)), 0, before, after);
  }

  Sym samplesIn(const Sym& frameCount) const { return (frameCount - 1) * hop + length; }

  /// From [..., samples] to [..., frames, length]. It copies the longest runs into which both a frame and a hop divide.
  Val cut(Val signal) const {
    Sym count = windowCount(signal.size(-1), length, hop, 0, 1, /*ceilMode=*/false);
    int64_t run = std::gcd(length, hop);
    Sym runCount = (count - 1) * (hop / run) + length / run;
    Val runs = signal.slice(-1, 0, samplesIn(count)).op("unflatten.int", -1, Shape{runCount, run});
    return take(runs, -2, windowPositions(signal.builder(), count, length / run, hop / run, 1)).flatten(-2);
  }

  /// From [..., frames, length] to [..., samples], adding the frames where they overlap.
  Val overlapAndAdd(Val frames) const {
    Sym count = frames.size(-2);
    int64_t layers = (length + hop - 1) / hop;
    Sym hops = count + layers - 1;
    // Layer i holds the i-th hop of every frame. Reading the layers as if each were one hop shorter shifts it by i.
    Val stacked = padded(frames, -1, 0, layers * hop - length).op("unflatten.int", -1, Shape{layers, hop});
    Val line = padded(stacked.transpose(-3, -2), -2, 0, layers).flatten(-3);
    Val shifted = line.slice(-1, 0, layers * hops * hop).op("unflatten.int", -1, Shape{layers, hops * hop});
    return shifted.sum({-2});
  }

  int64_t length, hop;
  /// The zeros with which the window is padded to the length of a frame.
  Sym before, after;
  Val window;
};

Vals shortTime(Call& c) {
  Complex signal = complexOperand(c);
  Framing framing(c, signal.re.dtype());
  if (c.has("align_to_window") && c.flag("align_to_window"))
    signal = signal.map([&](Val part) { return padded(part, -1, framing.before, framing.after); });
  bool isOneSided = c.has("onesided") ? c.flag("onesided") : !signal.im;
  Transform transform{Direction::Forward, isOneSided ? Real::Input : Real::Neither,
                      c.flag("normalized") ? Divisor::RootOfLength : Divisor::One, framing.length};
  Complex frames = signal.map([&](Val part) { return framing.cut(part) * framing.window; });
  Complex spectra = transformAlong(frames, -1, transform).map([](Val part) { return part.transpose(-2, -1); });
  bool staysComplex = c.has("return_complex") ? c.flag("return_complex") : static_cast<bool>(signal.im);
  return staysComplex ? Vals(spectra) : Vals(spectra.interleaved());
}

Vals realShortTime(Call& c) {
  supportOnly(!c.has("return_complex") || !c.flag("return_complex"), "complex::stft gives a complex result");
  return shortTime(c);
}

Vals inverseShortTime(Call& c) {
  Complex spectra = complexOperand(c).map([](Val part) { return part.transpose(-2, -1); });
  Framing framing(c, spectra.re.dtype());
  Transform transform{Direction::Inverse, c.flag("return_complex") ? Real::Neither : Real::Output,
                      c.flag("normalized") ? Divisor::RootOfLength : Divisor::Length, framing.length};
  Sym frameCount = spectra.re.size(-2);
  Sym covered = framing.samplesIn(frameCount);
  Sym margin = c.flag("center") ? framing.length / 2 : 0;
  Sym length = c.has("length") ? c.sym("length") : covered - 2 * margin;
  auto overlapped = [&](Val frames) {
    return framing.overlapAndAdd(frames).slice(-1, margin, min(margin + length, covered));
  };
  Val envelope = overlapped((framing.window * framing.window).expand({frameCount, framing.length}));
  Complex signal = transformAlong(spectra, -1, transform).map([&](Val frames) {
    return padded(overlapped(frames * framing.window) / envelope, -1, 0, length - envelope.size(-1));
  });
  return signal.im ? Vals(signal) : Vals(signal.re);
}

// Each transform comes over one, two or any number of dims.
#define PTEC_TRANSFORM(name, sizes, direction, real)                                        \
  {.schema = "complex::fft_" name "(Tensor[] self, " sizes ", str? norm=None) -> Tensor[]", \
   .decompose = transform<Direction::direction, Real::real>}
#define PTEC_TRANSFORMS(name, direction, real)                                           \
  PTEC_TRANSFORM(name, "SymInt[]? n=None, int[] dim=-1", direction, real),               \
      PTEC_TRANSFORM(name "2", "SymInt[]? s=None, int[] dim=[-2, -1]", direction, real), \
      PTEC_TRANSFORM(name "n", "SymInt[]? s=None, int[]? dim=None", direction, real)
#define PTEC_CORE "(Tensor[] self, int[] dim, int normalization, "
#define PTEC_FRAMES "int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, "
#define PTEC_STFT \
  PTEC_FRAMES "bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None)"

constexpr OpDef kFourier[] = {
    PTEC_TRANSFORMS("fft", Forward, Neither),
    PTEC_TRANSFORMS("ifft", Inverse, Neither),
    PTEC_TRANSFORMS("rfft", Forward, Input),
    PTEC_TRANSFORMS("irfft", Inverse, Output),
    PTEC_TRANSFORMS("hfft", Forward, Output),
    PTEC_TRANSFORMS("ihfft", Inverse, Input),
    {.schema = "complex::_fft_c2c" PTEC_CORE "bool forward) -> Tensor[]", .decompose = coreTransform},
    {.schema = "complex::_fft_r2c" PTEC_CORE "bool onesided) -> Tensor[]", .decompose = coreTransform},
    {.schema = "complex::_fft_c2r" PTEC_CORE "SymInt last_dim_size) -> Tensor", .decompose = coreTransform},
    {.schema = "aten::stft(Tensor self, " PTEC_STFT " -> Tensor", .decompose = realShortTime},
    {.schema = "complex::stft(Tensor[] self, " PTEC_STFT " -> Tensor[]", .decompose = shortTime},
    {.schema = "complex::istft(Tensor[] self, " PTEC_FRAMES
               "bool center=True, bool normalized=False, bool? onesided=None, int? "
               "length=None, bool return_complex=False) -> Tensor[]",
     .decompose = inverseShortTime},
};

}  // namespace

std::span<const OpDef> fourierOps() { return kFourier; }

}  // namespace ptec
