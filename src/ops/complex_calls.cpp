#include "ops/complex_calls.h"

#include <functional>
#include "ops/fft/fft.h"
#include "support/complex.h"
#include "support/math.h"

namespace ptec {
namespace {

/// The kernels of these copy elements of any width, and look at none.
constexpr std::string_view kMovingComplex[] = {"aten::_to_copy",
                                               "aten::alias_copy",
                                               "aten::cat",
                                               "aten::clone",
                                               "aten::constant_pad_nd",
                                               "aten::empty.memory_format",
                                               "aten::expand_copy",
                                               "aten::full",
                                               "aten::permute_copy",
                                               "aten::select_copy.int",
                                               "aten::slice_copy.Tensor",
                                               "aten::squeeze_copy.dims",
                                               "aten::unsqueeze_copy",
                                               "aten::view_copy",
                                               "dim_order_ops::_clone_dim_order",
                                               "dim_order_ops::_to_dim_order_copy"};

struct ComplexNumber {
  double re, im;
};

/// The elements of `tensor`, broadcast to the shape of the result.
ComplexNumber* complexElements(const Kernel& k, const Tensor& tensor) {
  auto* elements = k.scratch<ComplexNumber>(k.out().numel());
  copyInto(k, tensor, {DType::C128, k.out().sizes, elements});
  return elements;
}

void mapComplex(const Kernel& k, FunctionRef<ComplexNumber(ComplexNumber, int64_t position)> f) {
  ComplexNumber* elements = complexElements(k, k.input());
  int64_t count = k.out().numel();
  for (int64_t i = 0; i < count; ++i) elements[i] = f(elements[i], i);
  convertElements(DType::C128, elements, 1, k.out().dtype, k.out().data, count);
}

void combineComplex(const Kernel& k, FunctionRef<ComplexNumber(ComplexNumber, ComplexNumber)> f) {
  const ComplexNumber* others = complexElements(k, k.tensorOrNumber(k.arg("other")));
  mapComplex(k, [&](ComplexNumber a, int64_t position) { return f(a, others[position]); });
}

Types inferComplexArithmetic(const Args& a) {
  std::array operands{a.self(), a.arg("other").type()};
  for (Type& operand : operands) operand.dtype = partType(operand.dtype);
  return {{complexType(resultType(operands)), broadcast(operands[0].shape, operands[1].shape)}};
}

template <int sign>
void addComplexNumbers(Kernel& k) {
  double factor = sign * k.number("alpha");
  combineComplex(
      k, [&](ComplexNumber a, ComplexNumber b) { return ComplexNumber{a.re + factor * b.re, a.im + factor * b.im}; });
}

ComplexNumber productOf(ComplexNumber a, ComplexNumber b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// Dividing by the length twice, rather than by its square, cannot overflow.
ComplexNumber quotientOf(ComplexNumber a, ComplexNumber b) {
  double length = math::hypot(b.re, b.im);
  if (length > 0) a = productOf(a, {b.re / length, -b.im / length});
  return {a.re / length, a.im / length};
}

void magnitudesOf(Kernel& k) {
  mapComplex(k, [](ComplexNumber z, int64_t) { return ComplexNumber{math::hypot(z.re, z.im)}; });
}

void conjugatesOf(Kernel& k) {
  mapComplex(k, [](ComplexNumber z, int64_t) { return ComplexNumber{z.re, -z.im}; });
}

/// What `_fft_r2c`, `_fft_c2c` or `_fft_c2r` does along the last of its dims. Along the others it halves nothing.
fft::Transform lastTransformOf(const Args& a) {
  Dims dims = a.integers("dim");
  check(!dims.empty() && a.self().rank() > 0, "a Fourier transform needs a dim");
  fft::Transform transform{fft::Direction::Forward, fft::Real::Neither,
                           fft::divisorNumbered(a.integer("normalization")), a.self().size(dims.back())};
  if (a.has("onesided") && a.flag("onesided")) transform.real = fft::Real::Input;
  if (a.has("forward") && !a.flag("forward")) transform.direction = fft::Direction::Inverse;
  if (a.has("last_dim_size"))
    transform = {fft::Direction::Inverse, fft::Real::Output, transform.divisor, a.sym("last_dim_size")};
  return transform;
}

Types inferCoreTransform(const Args& a) {
  fft::Transform last = lastTransformOf(a);
  DType part = partType(a.self().dtype);
  bool fits = isFloat(part) && !isHalf(part) && isComplex(a.self().dtype) != a.has("onesided");
  check(fits && mayBeAtMost(1, last.length), "{} cannot take {}", a.op().name, a.self());
  Type type = a.self().with(last.real == fft::Real::Output ? part : complexType(part));
  type.shape[wrapDim(a.integers("dim").back(), type.rank())] = last.outputSize();
  return {type};
}

void runCoreTransform(Kernel& k) {
  fft::Transform last = lastTransformOf(k);
  Dims dims = k.integers("dim");
  for (int64_t& dim : dims) dim = wrapDim(dim, k.input().rank());
  auto lastDim = static_cast<int>(dims.back());
  dims.pop_back();
  auto transformOthers = [&](const Tensor& in, const Tensor& out) {
    Tensor current = in;
    for (int64_t dim : dims) {
      fft::Transform whole{last.direction, fft::Real::Neither, last.divisor, in.sizes[dim]};
      fft::run(k, whole, static_cast<int>(dim), fft::Signal(current), fft::Signal(out));
      current = out;
    }
    return current;
  };

  if (last.real == fft::Real::Output) {
    Tensor spectrum = k.input();
    if (!dims.empty()) spectrum.data = k.scratch<uint8_t>(std::ssize(spectrum.bytes()));
    fft::run(k, last, lastDim, fft::Signal(transformOthers(k.input(), spectrum)), fft::Signal(k.out()));
  } else {
    fft::run(k, last, lastDim, fft::Signal(k.input()), fft::Signal(k.out()));
    transformOthers(k.out(), k.out());
  }
}

constexpr OpDef complexCall(std::string_view schema, std::string_view out, InferFn infer, KernelFn kernel) {
  return {.schema = schema, .out = out, .traits = KnowsComplex, .infer = infer, .kernel = kernel};
}

constexpr KernelFn kMultiplyComplex = [](Kernel& k) { combineComplex(k, std::ref(productOf)); };
constexpr KernelFn kDivideComplex = [](Kernel& k) { combineComplex(k, std::ref(quotientOf)); };

constexpr OpDef kComplexCalls[] = {
    complexCall("aten::_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor", "_fft_r2c.out",
                inferCoreTransform, runCoreTransform),
    complexCall("aten::_fft_c2c(Tensor self, int[] dim, int normalization, bool forward) -> Tensor", "_fft_c2c.out",
                inferCoreTransform, runCoreTransform),
    complexCall("aten::_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor",
                "_fft_c2r.out", inferCoreTransform, runCoreTransform),
    complexCall("aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", "add.out",
                inferComplexArithmetic, addComplexNumbers<1>),
    complexCall("aten::sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", "sub.out",
                inferComplexArithmetic, addComplexNumbers<-1>),
    complexCall("aten::mul.Tensor(Tensor self, Tensor other) -> Tensor", "mul.out", inferComplexArithmetic,
                kMultiplyComplex),
    complexCall("aten::mul.Scalar(Tensor self, Scalar other) -> Tensor", "mul.Scalar_out", inferComplexArithmetic,
                kMultiplyComplex),
    complexCall("aten::div.Tensor(Tensor self, Tensor other) -> Tensor", "div.out", inferComplexArithmetic,
                kDivideComplex),
    complexCall("aten::_conj_physical(Tensor self) -> Tensor", "_conj_physical.out", likeSelf, conjugatesOf),
    complexCall(
        "aten::abs(Tensor self) -> Tensor", "abs.out",
        [](const Args& a) -> Types { return {a.self().with(partType(a.self().dtype))}; }, magnitudesOf),
};

}  // namespace

const OpTable& complexCallOps() {
  static const OpTable kTable = [] {
    OpTable table;
    table.add(kComplexCalls);
    return table;
  }();
  return kTable;
}

const Op& onComplexTensors(const Op& op) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): operators live in tables.
  if (op.has(KnowsComplex) || std::ranges::count(kMovingComplex, op.name) > 0) return op;
  const Op* form = complexCallOps().find(op.name);
  require(form != nullptr, Code::Unsupported,
          "this runtime has no {} for complex tensors; convert the model's .pt2 with `ptec convert`", op.outName());
  return *form;
}

}  // namespace ptec
