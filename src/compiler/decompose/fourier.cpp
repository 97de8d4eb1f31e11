// Fourier transforms, as products with tables of cosines and sines, which any backend can run.
#include <numbers>

#include "compiler/decompose/complex.h"
#include "support/math.h"

namespace ptec {
namespace {

/// The tables grow with the square of this.
constexpr int64_t kMaxLength = 4096;

enum class Direction : uint8_t { Forward, Inverse };
/// Which side of a transform is real, so that the other holds only half of the frequencies.
enum class Real : uint8_t { Neither, Input, Output };
/// What the result is divided by. Numbered as in PyTorch.
enum class Divisor : uint8_t { One, RootOfLength, Length };

struct Transform {
  Direction direction;
  Real real;
  Divisor divisor;
};

enum class Part : uint8_t { Cosines, Sines };

double scaleOf(Divisor divisor, double length) {
  if (divisor == Divisor::One) return 1;
  return 1 / (divisor == Divisor::Length ? length : std::sqrt(length));
}

/// The real or imaginary part of the transform's [outputs, inputs] matrix.
Val table(Val like, const Transform& kind, int64_t length, Part part) {
  Dims sizes{kind.real == Real::Input ? length / 2 + 1 : length, like.size(-1).fixed()};
  auto compute = [=]() -> Blob {
    auto n = static_cast<double>(length);
    double scale = scaleOf(kind.divisor, n);
    std::vector<double> turn;
    for (int64_t i = 0; i < length; ++i) {
      double angle = (kind.direction == Direction::Forward ? -2 : 2) * std::numbers::pi * static_cast<double>(i) / n;
      // An exact zero keeps the phase of a real coefficient from flipping between pi and -pi.
      double sine = 2 * i % length == 0 ? 0 : math::sin(angle);
      turn.push_back(scale * (part == Part::Sines ? sine : math::cos(angle)));
    }
    Buffer buffer(byteCount(DType::F64, sizes));
    auto* elements = reinterpret_cast<double*>(buffer.data());
    for (int64_t out = 0; out < sizes[0]; ++out) {
      for (int64_t in = 0; in < sizes[1]; ++in) {
        bool hasMirrorImage = kind.real == Real::Output && 2 * in % length != 0;
        elements[out * sizes[1] + in] = turn[out * in % length] * (hasMirrorImage ? 2 : 1);
      }
    }
    return buffer;
  };
  return like.builder().constant(Constant::stored(DType::F64, sizes, compute)).to(like.dtype());
}

/// Transforms `dim`, which is first cut or padded with zeros to `size` samples.
Complex transformAlong(Complex z, int64_t dim, const Sym& size, const Transform& kind) {
  supportOnly(size.isConstant() && z.re.size(dim).isConstant() && size.fixed() <= kMaxLength,
              "a Fourier transform needs a fixed length of at most {}, not {}", kMaxLength, size);
  int64_t length = size.fixed();
  check(length > 0, "a Fourier transform cannot have the length {}", length);
  Sym used = min(z.re.size(dim), kind.real == Real::Output ? length / 2 + 1 : length);
  z = z.map([&](Val part) { return part.to(floatOrDefault(part.dtype())).slice(dim, 0, used).movedim(dim, -1); });
  Val cosines = table(z.re, kind, length, Part::Cosines);
  Val sines = table(z.re, kind, length, Part::Sines);
  Complex y{z.re.op("linear", cosines), kind.real == Real::Output ? Val() : z.re.op("linear", sines)};
  if (z.im) y.re = y.re - z.im.op("linear", sines);
  if (z.im && y.im) y.im = y.im + z.im.op("linear", cosines);
  return y.map([&](Val part) { return part.movedim(-1, dim); });
}

/// Only the last of `dims` is halved. A size of -1 is the one that fits the input.
Vals overDims(Complex z, const Dims& dims, const Shape& sizes, const Transform& kind) {
  check(std::ssize(sizes) == dims.size() && (!dims.empty() || kind.real == Real::Neither),
        "a Fourier transform over the dims {} cannot have the sizes {}", dims, sizes);
  auto step = [&](int i, Real real) {
    Sym fitting = real == Real::Output ? 2 * (z.re.size(dims[i]) - 1) : z.re.size(dims[i]);
    z = transformAlong(z, dims[i], sizes[i] == -1 ? fitting : sizes[i], {kind.direction, real, kind.divisor});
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
  check(c.integer("normalization") >= 0 && c.integer("normalization") <= 2 && !dims.empty(),
        "a Fourier transform needs a dim, and a normalization of 0, 1 or 2");
  Transform kind{Direction::Forward, Real::Neither, static_cast<Divisor>(c.integer("normalization"))};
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
    Sym width = c.has("win_length") ? c.sym("win_length") : length;
    Sym before = (length - width) / 2;
    window = padded(c.has("window") ? c["window"] : c.b.full({width}, 1, dtype), 0, before, length - width - before);
  }

  int64_t length, hop;
  Val window;
};

Vals shortTime(Call& c) {
  supportOnly(!c.has("align_to_window") || !c.flag("align_to_window"), "stft's align_to_window is not supported");
  Complex signal = complexOperand(c);
  Framing framing(c, signal.re.dtype());
  Sym frameCount = windowCount(signal.re.size(-1), framing.length, framing.hop, 0, 1, /*ceilMode=*/false);
  Val positions = windowPositions(c.b, frameCount, framing.length, framing.hop, 1);
  bool isOneSided = c.has("onesided") ? c.flag("onesided") : !signal.im;
  Transform kind{Direction::Forward, isOneSided ? Real::Input : Real::Neither,
                 c.flag("normalized") ? Divisor::RootOfLength : Divisor::One};
  Complex frames = signal.map([&](Val part) { return take(part, -1, positions) * framing.window; });
  Complex spectra =
      transformAlong(frames, -1, framing.length, kind).map([](Val part) { return part.transpose(-2, -1); });
  bool staysComplex = c.has("return_complex") ? c.flag("return_complex") : static_cast<bool>(signal.im);
  return staysComplex ? Vals(spectra) : Vals(spectra.interleaved());
}

Vals realShortTime(Call& c) {
  supportOnly(!c.has("return_complex") || !c.flag("return_complex"), "a program cannot return complex tensors");
  return shortTime(c);
}

Vals inverseShortTime(Call& c) {
  supportOnly(!c.flag("return_complex"), "istft is supported only for real signals");
  Complex spectra = complexOperand(c);
  Framing framing(c, spectra.re.dtype());
  Transform kind{Direction::Inverse, Real::Output, c.flag("normalized") ? Divisor::RootOfLength : Divisor::Length};
  Val window = framing.window.unsqueeze(1);
  Val frames = transformAlong(spectra, -2, framing.length, kind).re * window;
  Sym covered = (frames.size(-1) - 1) * framing.hop + framing.length;
  Sym margin = c.flag("center") ? framing.length / 2 : 0;
  Sym length = c.has("length") ? c.sym("length") : covered - 2 * margin;
  auto overlapped = [&](Val x) {
    Val line = x.op("col2im", Shape{1, covered}, Shape{1, framing.length}, 1, 0, Shape{1, framing.hop}).flatten(-3);
    return line.slice(-1, margin, min(margin + length, covered));
  };
  Val signal = overlapped(frames) / overlapped((window * window).expand({framing.length, frames.size(-1)}));
  return padded(signal, -1, 0, length - signal.size(-1));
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
               "length=None, bool return_complex=False) -> Tensor",
     .decompose = inverseShortTime},
};

}  // namespace

std::span<const OpDef> fourierOps() { return kFourier; }

}  // namespace ptec
