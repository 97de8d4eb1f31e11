// Running sums and their kin, differences and integrals.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

Val scanWith(Val x, int dim, std::string_view op) {
  return scanByDoubling(x, dim, [&](const Vals& a, const Vals& b) -> Vals { return a[0].op(op, b[0]); })[0];
}

Val inResultType(const Call& c) { return c.input().to(c.dtypeOr(accumulatorType(c.self().dtype))); }

Vals cumulativeSum(Call& c) {
  Val x = inResultType(c);
  return x.rank() == 0 ? x : keepWith(c, {x.to(accumulatorType(x.dtype())), c.dim()})[0].to(x.dtype());
}

/// PyTorch keeps a running product of floats in float64, which long lanes need.
Vals cumulativeProduct(Call& c) {
  Val x = inResultType(c);
  return scanWith(x.to(isFloat(x.dtype()) ? DType::F64 : DType::I64), c.dim(), "mul.Tensor").to(x.dtype());
}

/// Among equals the later element wins, and so does a NaN.
template <OpName replaces>
Vals cumulativeExtreme(Call& c) {
  Val x = c.input();
  // Each side is the extreme of a run, and its position.
  auto combine = [](const Vals& earlier, const Vals& later) {
    Val laterWins = later[0].op(replaces.text, earlier[0]);
    if (isFloat(later[0].dtype())) laterWins = laterWins | later[0].op("isnan");
    return Vals{where(laterWins, later[0], earlier[0]), where(laterWins, later[1], earlier[1])};
  };
  return scanByDoubling({x, positionsAlong(x, c.dim()).expand(x.shape())}, c.dim(), combine);
}

Val head(Val x, int64_t dim, int64_t dropped = 1) { return x.slice(dim, 0, max(x.size(dim) - dropped, 0)); }
Val tail(Val x, int64_t dim, int64_t dropped = 1) { return x.slice(dim, dropped, x.size(dim)); }

Val difference(Val x, int64_t dim) {
  return x.dtype() == DType::Bool ? tail(x, dim).ne(head(x, dim)) : tail(x, dim) - head(x, dim);
}

Vals differences(Call& c) {
  if (c.integer("n") == 0) return c.input();
  Vals parts{c["prepend"], c.input(), c["append"]};
  std::erase_if(parts, [](Val part) { return !part; });
  Val x = cat(parts, c.dim());
  for (int64_t i = 0; i < c.integer("n") && x.size(c.dim()) != 0; ++i) x = x.op("ptec::difference", c.dim());
  return x;
}

/// The area under each step of `y`.
Val trapezoids(const Call& c) {
  Val y = c.input();
  Val heights = head(y, c.dim()) + tail(y, c.dim());
  if (!c.has("x")) return heights * c["dx"] / 2;
  Val x = c["x"].rank() == 1 ? alongDim(c["x"], c.dim(), y.rank()) : c["x"];
  while (x.rank() < y.rank()) x = x.unsqueeze(0);
  return heights * difference(x, c.dim()) / 2;
}

Vals integral(Call& c) { return trapezoids(c).sum({c.dim()}); }
Vals runningIntegral(Call& c) { return trapezoids(c).op("cumsum", c.dim()); }

enum class Spacing : uint8_t { Even, Uneven };

/// The slope of the parabola through each element and its neighbours. `steps` lie between the elements.
Val slopes(Val y, int dim, Val steps, Spacing spacing, int64_t edgeOrder) {
  Val chords = difference(y, dim) / steps;
  Val bends = difference(chords, dim) / (head(steps, dim) + tail(steps, dim));
  auto first = [&](Val x) { return x.slice(dim, 0, 1); };
  auto last = [&](Val x) { return x.slice(dim, x.size(dim) - 1, x.size(dim)); };
  // With even steps the middle element drops out, and must not leave its NaN behind.
  Val inner = spacing == Spacing::Even ? (tail(tail(y, dim), dim) - head(head(y, dim), dim)) / (head(steps, dim) * 2)
                                       : head(chords, dim) + bends * head(steps, dim);
  if (edgeOrder == 1) return cat({first(chords), inner, last(chords)}, dim);
  return cat({first(chords) - first(bends) * first(steps), inner, last(chords) + last(bends) * last(steps)}, dim);
}

Vals gradient(Call& c) {
  Val y = c.input().to(floatOrDefault(c.self().dtype));
  Dims dims = c.has("dim") && c.arg("dim").is<Shape>() ? c.integers("dim") : reducedList(c);
  Arg spacing = c.has("spacing") ? c.arg("spacing") : Arg(1);
  Vals results;
  for (int i = 0; i < dims.size(); ++i) {
    int dim = wrapDim(dims[i], y.rank());
    Val steps;
    if (spacing.is<Operands>()) {
      check(std::ssize(spacing.as<Operands>()) == dims.size(), "gradient needs one spacing for each dim");
      steps = difference(c.tensors("spacing")[i], 0);
    } else if (spacing.is<std::vector<double>>()) {
      check(std::ssize(spacing.as<std::vector<double>>()) == dims.size(), "gradient needs one spacing for each dim");
      steps = c.b.full({y.size(dim) - 1}, spacing.as<std::vector<double>>()[i], y.dtype());
    } else {
      steps = c.b.full({y.size(dim) - 1}, spacing, y.dtype());
    }
    Spacing evenness = spacing.is<Operands>() ? Spacing::Uneven : Spacing::Even;
    results.push_back(slopes(y, dim, alongDim(steps, dim, y.rank()), evenness, c.integer("edge_order")));
  }
  return results;
}

constexpr OpDef kScans[] = {
    {.schema = "aten::cumsum", .decompose = cumulativeSum},
    {.schema = "aten::cumprod", .decompose = cumulativeProduct},
    {.schema = "aten::cummax", .decompose = cumulativeExtreme<"ge.Tensor">},
    {.schema = "aten::cummin", .decompose = cumulativeExtreme<"le.Tensor">},
    {.schema = "aten::logcumsumexp",
     .decompose = [](Call& c) -> Vals { return scanWith(c.input(), c.dim(), "logaddexp"); }},
    {.schema = "aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
     .decompose = differences},
    {.schema = "ptec::difference", .decompose = [](Call& c) -> Vals { return difference(c.input(), c.dim()); }},
    {.schema = "aten::trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor", .decompose = integral},
    {.schema = "aten::trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor", .decompose = integral},
    {.schema = "aten::trapz.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor", .decompose = integral},
    {.schema = "aten::trapz.dx(Tensor y, *, float dx=1.0, int dim=-1) -> Tensor", .decompose = integral},
    {.schema = "aten::cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
     .decompose = runningIntegral},
    {.schema = "aten::cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
     .decompose = runningIntegral},
    {.schema =
         "aten::gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? dim=None, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
    {.schema = "aten::gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
    {.schema = "aten::gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]", .decompose = gradient},
    {.schema =
         "aten::gradient.scalarrayint(Tensor self, *, float[] spacing, int? dim=None, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
    {.schema =
         "aten::gradient.scalarrayarray(Tensor self, *, float[] spacing, int[] dim, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
    {.schema =
         "aten::gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? dim=None, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
    {.schema = "aten::gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, int edge_order=1) -> Tensor[]",
     .decompose = gradient},
};

}  // namespace

std::span<const OpDef> scanOps() { return kScans; }

}  // namespace ptec
