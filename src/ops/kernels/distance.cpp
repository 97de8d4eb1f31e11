// Distances between the rows of matrices.
#include <numeric>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

double distance(const double* a, const double* b, int64_t length, double p) {
  double total = 0;
  for (int64_t i = 0; i < length; ++i) {
    double gap = std::abs(a[i] - b[i]);
    if (std::isinf(p)) {
      total = kMaximum(total, gap);
    } else if (p == 0) {
      total += kMinimum(std::ceil(gap), 1.0);
    } else if (p == 1) {
      total += gap;
    } else {
      total += p == 2 ? gap * gap : math::pow(gap, p);
    }
  }
  if (p == 0 || std::isinf(p)) return total;
  return p == 2 ? std::sqrt(total) : math::pow(total, 1 / p);
}

Types inferCdist(const Args& a) {
  const Type &x = a.self(), &y = a.type("x2");
  checkFloat(x);
  check(x.rank() >= 2 && y.rank() >= 2, "cdist needs matrices, not {} and {}", x, y);
  sameSize(x.size(-1), y.size(-1), "the rows' lengths");
  Shape shape = broadcast({x.shape.begin(), x.shape.end() - 2}, {y.shape.begin(), y.shape.end() - 2});
  shape.insert(shape.end(), {x.size(-2), y.size(-2)});
  return {x.with(shape)};
}

void cdist(Kernel& k) {
  const Tensor &x = k.input(), &y = k["x2"], &out = k.out();
  if (out.numel() == 0) return;
  Dims left = broadcastStrides(x.sizes, out.rank());
  Dims right = broadcastStrides(y.sizes, out.rank());
  // A row of the result picks a row of x, and a column picks a row of y.
  left[out.rank() - 1] = 0;
  right[out.rank() - 1] = right[out.rank() - 2];
  right[out.rank() - 2] = 0;
  const auto* a = elements<double>(k, x);
  const auto* b = elements<double>(k, y);
  Result<double> result(k);
  double* next = result.data();
  double p = k.number("p");
  Dims position = Dims::filled(out.rank(), 0);
  auto offset = [&](const Dims& strides) {
    return std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0});
  };
  do {
    *next++ = distance(a + offset(left), b + offset(right), x.size(-1), p);
  } while (advance(position, out.sizes));
}

Types inferPdist(const Args& a) {
  checkFloat(a.self());
  checkRank(a.self(), 2, "pdist's input");
  return {a.self().with(Shape{a.self().size(0) * (a.self().size(0) - 1) / 2})};
}

void pdist(Kernel& k) {
  int64_t rows = k.input().size(0), length = k.input().size(1);
  const auto* x = elements<double>(k, k.input());
  Result<double> result(k);
  double* next = result.data();
  double p = k.number("p");
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i + 1; j < rows; ++j) *next++ = distance(x + i * length, x + j * length, length, p);
  }
}

constexpr OpDef kDistances[] = {
    {.schema = "aten::_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor",
     .out = "_cdist_forward.out",
     .infer = inferCdist,
     .kernel = cdist},
    {.schema = "aten::_pdist_forward(Tensor self, float p=2.0) -> Tensor",
     .out = "_pdist_forward.out",
     .infer = inferPdist,
     .kernel = pdist},
};

}  // namespace

std::span<const OpDef> distanceKernels() { return kDistances; }

}  // namespace ptec
