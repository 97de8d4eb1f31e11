// Special functions. The stock runtime has none of them, and arithmetic on tensors cannot give their tails.
#include "ops/kernels/families.h"
#include "ops/kernels/quick_special.h"
#include "ops/kernels/special_functions.h"
#include "ops/kernels/transcendental.h"

namespace ptec {
namespace {

template <double (*f)(double)>
void ofOne(Kernel& k) {
  mapExactly(k, 1, [](double x, double) { return f(x); });
}

template <ExactFunction f>
void ofTwo(Kernel& k) {
  mapExactly(k, 2, f);
}

double polygamma(double n, double x) {
  if (n < 2) return n == 0 ? math::digamma(x) : math::trigamma(x);
  return (std::fmod(n, 2) == 0 ? -1 : 1) * math::exp(math::lgamma(n + 1)) * math::zeta(n + 1, x);
}

template <bool upper>
double incompleteGamma(double a, double x) {
  return math::incompleteGamma(a, x, upper);
}

/// PyTorch gives NaN at infinity, not the limit.
template <double (*f)(double)>
double oscillating(double x) {
  return std::isinf(x) ? math::kNaN : f(x);
}

template <int order, bool scaled>
double besselI(double x) {
  return math::scaledBesselI(order, x) * (scaled ? 1 : math::exp(std::abs(x)));
}

template <int order, bool scaled>
double besselK(double x) {
  return math::scaledBesselK(order, x) * (scaled || x <= 0 ? 1 : math::exp(-x));
}

template <int order, bool scaled>
constexpr KernelFn modifiedBesselI = transcendental<quick::besselI<order, scaled>, besselI<order, scaled>>;
template <int order, bool scaled>
constexpr KernelFn modifiedBesselK = transcendental<quick::besselK<order, scaled>, besselK<order, scaled>>;

/// The polynomial of degree `n` in a family that starts with 1 and `first`; `next` takes k and the members k and k - 1.
double recur(double n, double first, FunctionRef<double(double, double, double)> next) {
  constexpr double kMaxDegree = 1 << 24;
  if (!(n >= 1)) return n > -1 ? 1 : 0;
  if (n > kMaxDegree) return math::kNaN;
  double previous = 1, current = first;
  for (int k = 1; k + 1 <= n && !std::isnan(current); ++k) {
    double following = next(k, current, previous);
    previous = current;
    current = following;
  }
  return current;
}

/// The four kinds differ in their first polynomial, `slope * x + offset`.
template <int slope, int offset, bool shifted>
double chebyshev(double x, double n) {
  if (shifted) x = 2 * x - 1;
  return recur(n, slope * x + offset, [&](double, double p, double q) { return 2 * x * p - q; });
}

/// The physicists' with a `scale` of 2, the probabilists' with 1.
template <int scale>
double hermite(double x, double n) {
  return recur(n, scale * x, [&](double k, double p, double q) { return scale * (x * p - k * q); });
}

double laguerre(double x, double n) {
  return recur(n, 1 - x, [&](double k, double p, double q) { return ((2 * k + 1 - x) * p - k * q) / (k + 1); });
}

double legendre(double x, double n) {
  return recur(n, x, [&](double k, double p, double q) { return ((2 * k + 1) * x * p - k * q) / (k + 1); });
}

Types inferNextAfter(const Args& a) {
  require(!isHalf(promotedType(a)), Code::Unsupported, "nextafter is not supported for 16-bit floats");
  return pointwiseFloat(a);
}

constexpr uint32_t kSpecial = Pointwise | NotStock;

constexpr OpDef kSpecialFunctions[] = {
    {.schema = "aten::erfc(Tensor self) -> Tensor",
     .out = "erfc.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::erfc, math::erfc>},
    {.schema = "aten::special_erfcx(Tensor self) -> Tensor",
     .out = "special_erfcx.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofOne<math::erfcx>},
    {.schema = "aten::erfinv(Tensor self) -> Tensor",
     .out = "erfinv.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::erfinv, math::erfinv>},
    {.schema = "aten::special_log_ndtr(Tensor self) -> Tensor",
     .out = "special_log_ndtr.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofOne<math::logNdtr>},
    {.schema = "aten::special_ndtri(Tensor self) -> Tensor",
     .out = "special_ndtri.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::ndtri, math::ndtri>},
    {.schema = "aten::lgamma(Tensor self) -> Tensor",
     .out = "lgamma.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::lgamma, math::lgamma>},
    {.schema = "aten::polygamma(int n, Tensor self) -> Tensor",
     .out = "polygamma.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<polygamma>},
    {.schema = "aten::special_zeta(Tensor self, Tensor other) -> Tensor",
     .out = "special_zeta.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<math::zeta>},
    {.schema = "aten::igamma(Tensor self, Tensor other) -> Tensor",
     .out = "igamma.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<incompleteGamma</*upper=*/false>>},
    {.schema = "aten::igammac(Tensor self, Tensor other) -> Tensor",
     .out = "igammac.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<incompleteGamma</*upper=*/true>>},
    {.schema = "aten::i0(Tensor self) -> Tensor",
     .out = "i0.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselI<0, /*scaled=*/false>},
    {.schema = "aten::special_i0e(Tensor self) -> Tensor",
     .out = "special_i0e.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselI<0, /*scaled=*/true>},
    {.schema = "aten::special_i1(Tensor self) -> Tensor",
     .out = "special_i1.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselI<1, /*scaled=*/false>},
    {.schema = "aten::special_i1e(Tensor self) -> Tensor",
     .out = "special_i1e.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselI<1, /*scaled=*/true>},
    {.schema = "aten::special_modified_bessel_k0(Tensor self) -> Tensor",
     .out = "special_modified_bessel_k0.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselK<0, /*scaled=*/false>},
    {.schema = "aten::special_scaled_modified_bessel_k0(Tensor x) -> Tensor",
     .out = "special_scaled_modified_bessel_k0.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselK<0, /*scaled=*/true>},
    {.schema = "aten::special_modified_bessel_k1(Tensor self) -> Tensor",
     .out = "special_modified_bessel_k1.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselK<1, /*scaled=*/false>},
    {.schema = "aten::special_scaled_modified_bessel_k1(Tensor x) -> Tensor",
     .out = "special_scaled_modified_bessel_k1.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = modifiedBesselK<1, /*scaled=*/true>},
    {.schema = "aten::special_airy_ai(Tensor x) -> Tensor",
     .out = "special_airy_ai.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofOne<math::airyAi>},
    {.schema = "aten::special_bessel_j0(Tensor self) -> Tensor",
     .out = "special_bessel_j0.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::besselJ<0>, oscillating<math::j0>>},
    {.schema = "aten::special_bessel_j1(Tensor self) -> Tensor",
     .out = "special_bessel_j1.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::besselJ<1>, oscillating<math::j1>>},
    {.schema = "aten::special_bessel_y0(Tensor self) -> Tensor",
     .out = "special_bessel_y0.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::besselY<0>, oscillating<math::y0>>},
    {.schema = "aten::special_bessel_y1(Tensor self) -> Tensor",
     .out = "special_bessel_y1.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = transcendental<quick::besselY<1>, oscillating<math::y1>>},
    {.schema = "aten::special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor",
     .out = "special_chebyshev_polynomial_t.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<1, 0, /*shifted=*/false>>},
    {.schema = "aten::special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor",
     .out = "special_chebyshev_polynomial_u.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, 0, /*shifted=*/false>>},
    {.schema = "aten::special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor",
     .out = "special_chebyshev_polynomial_v.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, -1, /*shifted=*/false>>},
    {.schema = "aten::special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor",
     .out = "special_chebyshev_polynomial_w.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, 1, /*shifted=*/false>>},
    {.schema = "aten::special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor",
     .out = "special_shifted_chebyshev_polynomial_t.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<1, 0, /*shifted=*/true>>},
    {.schema = "aten::special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor",
     .out = "special_shifted_chebyshev_polynomial_u.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, 0, /*shifted=*/true>>},
    {.schema = "aten::special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor",
     .out = "special_shifted_chebyshev_polynomial_v.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, -1, /*shifted=*/true>>},
    {.schema = "aten::special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor",
     .out = "special_shifted_chebyshev_polynomial_w.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<chebyshev<2, 1, /*shifted=*/true>>},
    {.schema = "aten::special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor",
     .out = "special_hermite_polynomial_h.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<hermite<2>>},
    {.schema = "aten::special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor",
     .out = "special_hermite_polynomial_he.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<hermite<1>>},
    {.schema = "aten::special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor",
     .out = "special_laguerre_polynomial_l.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<laguerre>},
    {.schema = "aten::special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor",
     .out = "special_legendre_polynomial_p.out",
     .traits = kSpecial,
     .infer = pointwiseFloat,
     .kernel = ofTwo<legendre>},
    {.schema = "aten::nextafter(Tensor self, Tensor other) -> Tensor",
     .out = "nextafter.out",
     .traits = kSpecial,
     .infer = inferNextAfter,
     .kernel = binary<Floats, [](auto x, auto towards) { return std::nextafter(x, towards); }>},
};

}  // namespace

std::span<const OpDef> specialKernels() { return kSpecialFunctions; }

}  // namespace ptec
