// Activations.
#include <numbers>

#include "ops/kernels/families.h"
#include "ops/kernels/transcendental.h"

namespace ptec {
namespace {

template <class T>
T sigmoid(T x) {
  return 1 / (1 + math::exp(-x));
}

constexpr auto kElu = []<class T>(T x, T alpha, T scale, T inputScale) {
  if constexpr (std::is_same_v<T, float>) {
    T below = alpha * quick::expm1(x * inputScale);
    return scale * (x > 0 ? x : below);
  } else {
    return scale * (x > 0 ? x : alpha * math::expm1(x * inputScale));
  }
};

double exactGelu(double x) { return 0.5 * x * math::erfc(-x / std::numbers::sqrt2); }

void clamp(Kernel& k) {
  // A missing bound is the element itself, which needs no largest value for each dtype.
  auto bound = [&](size_t i) { return k.all()[i].isNone() ? k.input() : k.tensorOrNumber(k.all()[i]); };
  if (k.all()[2].isNone()) return mapElements<AnyWidthNumbers>(k, std::array{k.input(), bound(1)}, kMaximum);
  mapElements<AnyWidthNumbers>(k, std::array{k.input(), bound(1), bound(2)},
                               [](auto x, auto low, auto high) { return kMinimum(kMaximum(x, low), high); });
}

Types inferGelu(const Args& a) {
  std::string_view form = a.string("approximate");
  check(form == "none" || form == "tanh", "GELU's approximation must be none or tanh, not {}", form);
  return pointwiseFloat(a);
}

void gelu(Kernel& k) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (k.string("approximate") == "none") return transcendental<quick::gelu, exactGelu>(k);
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  unary<Floats, []<class T>(T x) { return x * sigmoid(T(2 * sqrt2 * inv_sqrtpi) * (x + T(0.044715) * x * x * x)); }>(k);
}

Types inferGlu(const Args& a) {
  checkFloat(a.self());
  Sym size = a.self().size(a.dim());
  check(mayEqual(size % 2, 0), "a gated linear unit cannot halve a dim of size {}", size);
  Shape shape = a.self().shape;
  shape[a.dim()] = size / 2;
  return {a.self().with(shape)};
}

void glu(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    Axis axis(k.out(), k.dim());
    int64_t half = axis.size * axis.inner;
    const T* input = elements<T>(k, k.input());
    for (int64_t outer = 0; half > 0 && outer < axis.outer; ++outer) {
      const T* x = input + outer * 2 * half;
      T* y = k.out().as<T>() + outer * half;
      for (int64_t i = 0; i < half; ++i) y[i] = x[i] * sigmoid(x[half + i]);
    }
  });
}

Types inferDropout(const Args& a) {
  require((a.has("train") && !a.flag("train")) || a.number("p") == 0, Code::Unsupported,
          "dropout is for training; call model.eval() before exporting");
  return {a.self(), a.self().with(DType::Bool)};
}

void keepEverything(Kernel& k) {
  copyInto(k, k.input(), k.out());
  std::ranges::fill(k.out(1).bytes(), 1);
}

constexpr OpDef kActivations[] = {
    {.schema = "aten::relu(Tensor self) -> Tensor",
     .out = "relu.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = unary<AnyWidthNumbers, [](auto x) { return x < 0 ? 0 : x; }>},
    {.schema = "aten::sigmoid(Tensor self) -> Tensor",
     .out = "sigmoid.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = unary<Floats, [](auto x) { return sigmoid(x); }>},
    {.schema = "aten::hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor",
     .out = "hardtanh.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = clamp},
    {.schema = "aten::clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor",
     .out = "clamp.out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = clamp},
    {.schema = "aten::clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor",
     .out = "clamp.Tensor_out",
     .traits = Pointwise,
     .infer = pointwise,
     .kernel = clamp},
    {.schema = "aten::leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor",
     .out = "leaky_relu.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = binary<Floats, ([](auto x, auto slope) { return x > 0 ? x : x * slope; })>},
    {.schema = "aten::elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor",
     .out = "elu.out",
     .traits = Pointwise,
     .infer = pointwiseFloat,
     .kernel = elementwise<4, Floats, kElu>},
    {.schema = "aten::gelu(Tensor self, *, str approximate='none') -> Tensor",
     .out = "gelu.out",
     .traits = Pointwise,
     .infer = inferGelu,
     .kernel = gelu},
    {.schema = "aten::glu(Tensor self, int dim=-1) -> Tensor", .out = "glu.out", .infer = inferGlu, .kernel = glu},
    {.schema = "aten::native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
     .out = "native_dropout.out",
     .traits = Moves,
     .infer = inferDropout,
     .kernel = keepEverything},
};

}  // namespace

std::span<const OpDef> activationKernels() { return kActivations; }

}  // namespace ptec
