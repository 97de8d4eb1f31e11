// The stock form of `ptec::fourier`. ExecuTorch's portable kernels have no transform, so it is made of matrix products.
//
// Everything here transforms the columns of a matrix, and divides by nothing.
#include <bit>
#include <numbers>

#include "compiler/decompose/complex.h"
#include "ops/fft/fft.h"
#include "support/math.h"

namespace ptec {
namespace {

/// Up to this length, one product with a table takes less time than moving the elements between several.
constexpr int64_t kLongestTable = 512;
constexpr int64_t kLargestRadix = 32;

double signOf(fft::Direction direction) { return direction == fft::Direction::Forward ? -1 : 1; }

/// The first `rows` rows of the transform's matrix, for the rows that `like` has.
Complex fourierTable(Val like, int64_t length, int64_t rows, fft::Direction direction) {
  Dims sizes{rows, like.size(0).fixed()};
  auto tableOf = [&](double (*wave)(int64_t step, int64_t length), double factor) {
    auto compute = [=]() -> Blob {
      Buffer buffer(byteCount(DType::F64, sizes));
      auto* elements = reinterpret_cast<double*>(buffer.data());
      for (int64_t i = 0; i < sizes.product(); ++i)
        elements[i] = factor * wave(i / sizes[1] * (i % sizes[1]) % length, length);
      return buffer;
    };
    return like.builder().constant(Constant::stored(DType::F64, sizes, compute)).to(like.dtype());
  };
  static constexpr auto kAngle = [](int64_t step, int64_t n) {
    return 2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(n);
  };
  auto cosine = [](int64_t step, int64_t n) { return math::cos(kAngle(step, n)); };
  // An exact zero keeps the phase of a real coefficient from flipping between pi and -pi.
  auto sine = [](int64_t step, int64_t n) { return 2 * step % n == 0 ? 0 : math::sin(kAngle(step, n)); };
  return {tableOf(cosine, 1), tableOf(sine, signOf(direction))};
}

Complex transformByTable(const Complex& z, int64_t length, int64_t rows, fft::Direction direction) {
  Complex table = fourierTable(z.re, length, rows, direction);
  Complex y = table.map([&](Val part) { return part.op("mm", z.re); });
  if (!z.im) return y;
  return {y.re - table.im.op("mm", z.im), y.im + table.re.op("mm", z.im)};
}

/// exp(2 pi i * steps / period), with the sign of `direction`.
Complex rootsOfUnity(Val steps, const Sym& period, fft::Direction direction, DType dtype) {
  Val angle = steps.to(DType::F64) * (2 * std::numbers::pi * signOf(direction)) / period;
  return {angle.op("cos").to(dtype), angle.op("sin").to(dtype)};
}

Complex withRows(const Complex& z, const Sym& rows) {
  if (z.re.size(0) == rows) return z;
  // Padding would grow as the rows shrink, and XNNPACK, which takes each size at its largest, would find too many.
  Val zeros = z.re.builder().full({rows, z.re.size(1)}, 0, z.re.dtype());
  return z.map([&](Val part) { return zeros.op("slice_scatter", part, 0, 0, part.size(0)); });
}

Complex transformByChirps(const Complex& z, const Sym& length, fft::Direction direction);

/// Cooley and Tukey's method: short transforms across `radix` blocks of rows, and then one along each block.
Complex transformByFactors(Complex z, fft::Direction direction) {
  int64_t length = z.re.size(0).fixed();
  int64_t radix = std::min(length, kLargestRadix);
  while (length % radix != 0) --radix;
  if (radix == length || (radix == 1 && length <= kLongestTable)) return transformByTable(z, length, length, direction);
  if (radix == 1) return transformByChirps(z, length, direction);

  Builder& b = z.re.builder();
  int64_t rest = length / radix;
  Sym columns = z.re.size(1);
  auto viewed = [](const Complex& x, const Shape& shape) { return x.map([&](Val part) { return part.view(shape); }); };
  z = transformByTable(viewed(z, {radix, rest * columns}), radix, radix, direction);
  Val steps = b.arange(radix).view({radix, 1, 1}) * b.arange(rest).unsqueeze(1);
  z = complexProduct(viewed(z, {radix, rest, columns}), rootsOfUnity(steps, length, direction, z.re.dtype()));
  z = z.map([](Val part) { return part.transpose(0, 1); });
  return viewed(transformByFactors(viewed(z, {rest, radix * columns}), direction), {length, columns});
}

/// Bluestein's method: a convolution with a chirp, by transforms of a fixed length that is a power of two.
/// `z` may have fewer rows than `length`.
Complex transformByChirps(const Complex& z, const Sym& length, fft::Direction direction) {
  constexpr int64_t kLongest = int64_t{1} << 29;
  supportOnly(length.upperBound() <= kLongest, "a Fourier transform can have a length of at most {}", kLongest);
  auto size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length.upperBound() - 1)));
  Val positions = z.re.builder().arange(size).unsqueeze(1);
  Val distances = minimum(positions, size - positions);
  Sym period = 2 * length;
  Complex chirp = rootsOfUnity((distances * distances).op("remainder.Tensor", period), period, direction, z.re.dtype());

  Complex signal = transformByFactors(complexProduct(withRows(z, size), chirp), fft::Direction::Forward);
  Complex filter = transformByFactors(chirp.conjugate(), fft::Direction::Forward);
  filter = filter.map([&](Val part) { return part / size; });
  Complex convolved = transformByFactors(complexProduct(signal, filter), fft::Direction::Inverse);
  return complexProduct(convolved, chirp).map([&](Val part) { return part.slice(0, 0, length); });
}

Complex transformColumns(Complex z, const fft::Transform& transform) {
  const Sym& length = transform.length;
  if (transform.real == fft::Real::Output) {
    // Each frequency stands for its mirror image too, unless it is its own.
    Val frequencies = z.re.builder().arange(z.re.size(0)).unsqueeze(1);
    Val copies = where(frequencies.eq(0) | (2 * frequencies).eq(length), 1, 2).to(z.re.dtype());
    z = complexProduct(z, {copies});
  }
  if (length.isConstant() && length.fixed() <= kLongestTable) {
    if (!z.re.size(0).isConstant()) z = withRows(z, transform.inputSize());
    return transformByTable(z, length.fixed(), transform.outputSize().fixed(), transform.direction);
  }
  z = length.isConstant() ? transformByFactors(withRows(z, length), transform.direction)
                          : transformByChirps(z, length, transform.direction);
  return z.map([&](Val part) { return part.slice(0, 0, transform.outputSize()); });
}

/// Rounding must not give an imaginary part to the coefficients of a real signal that have none.
Val withExactZeros(Val imaginary, const Sym& length) {
  Val frequencies = imaginary.builder().arange(imaginary.size(0)).unsqueeze(1);
  return where(frequencies.eq(0) | (2 * frequencies).eq(length), 0, imaginary);
}

Vals fourierStockForm(Call& c) {
  fft::Transform transform = fft::Transform::of(c);
  int dim = c.dim();
  Sym used = min(c.self().size(dim), transform.inputSize());
  Shape others = c.self().shape;
  others.erase(others.begin() + dim);
  Complex z = Complex{c.input(), c["imag"]}.map(
      [&](Val part) { return part.slice(dim, 0, used).movedim(dim, 0).view({used, product(others)}); });
  z = transformColumns(z, transform);
  if (!c.has("imag")) z.im = withExactZeros(z.im, transform.length);

  Val divisor = c.b.full({}, transform.length, DType::F64);
  if (transform.divisor == fft::Divisor::RootOfLength) divisor = divisor.op("sqrt");
  others.insert(others.begin(), transform.outputSize());
  z = z.map([&](Val part) {
    if (transform.divisor != fft::Divisor::One) part = part / divisor.to(part.dtype());
    return part.view(others).movedim(0, dim);
  });
  return transform.real == fft::Real::Output ? Vals(z.re) : Vals(z);
}

constexpr OpDef kFourierForms[] = {
    {.schema = "ptec::fourier", .traits = HasStockForm, .decompose = fourierStockForm},
};

}  // namespace

std::span<const OpDef> fourierFormOps() { return kFourierForms; }

}  // namespace ptec
