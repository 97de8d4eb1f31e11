// Distances between the rows of matrices.
#include <numeric>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

template <class T>
T distance(const T* a, const T* b, int64_t length, double p) {
  double total = 0;
  for (int64_t i = 0; i < length; ++i) {
    double gap = std::abs(a[i] - b[i]);
    if (p == math::kInfinity) {
      total = kMaximum(total, gap);
    } else if (p == 0) {
      total += kMinimum(std::ceil(gap), 1.0);
    } else {
      total += p == 2 ? gap * gap : (p == 1 ? gap : math::pow(gap, p));
    }
  }
  return static_cast<T>(p == 2 ? std::sqrt(total) : (p == 0 || p == math::kInfinity ? total : math::pow(total, 1 / p)));
}

void checkRows(const Args& a, const Type& rows) {
  checkFloat(rows);
  check(rows.rank() >= 2 && a.number("p") >= 0, "the rows of {} have no distances of order {}", rows, a.number("p"));
}

Types inferBetween(const Args& a) {
  const Type &x = a.self(), &y = a.type("x2");
  checkRows(a, x);
  checkRows(a, y);
  sameSize(x.size(-1), y.size(-1), "the lengths of the rows");
  Shape shape = broadcast({x.shape.begin(), x.shape.end() - 2}, {y.shape.begin(), y.shape.end() - 2});
  shape.insert(shape.end(), {x.size(-2), y.size(-2)});
  return {x.with(shape)};
}

void distancesBetween(Kernel& k) {
  const Tensor& out = k.out();
  if (out.numel() == 0) return;
  withComputeType<Floats>(out.dtype, [&]<class T>(T) {
    const T *x = elements<T>(k, k.input()), *y = elements<T>(k, k["x2"]);
    int rank = out.rank();
    Dims xStrides = broadcastStrides(k.input().sizes, rank), yStrides = broadcastStrides(k["x2"].sizes, rank);
    // The result's last two dims step through the rows of `x` and of `y`.
    xStrides[rank - 1] = 0;
    yStrides[rank - 1] = std::exchange(yStrides[rank - 2], 0);
    int64_t length = k.input().size(-1);
    double p = k.number("p");
    Dims index = Dims::filled(rank, 0);
    auto offset = [&](const Dims& strides) {
      return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{});
    };
    T* next = out.as<T>();
    do {
      *next++ = distance(x + offset(xStrides), y + offset(yStrides), length, p);
    } while (advance(index, out.sizes));
  });
}

Types inferWithin(const Args& a) {
  checkRank(a.self(), 2, "a set of points");
  checkRows(a, a.self());
  return {a.self().with(Shape{a.self().size(0) * (a.self().size(0) - 1) / 2})};
}

void distancesWithin(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    const T* x = elements<T>(k, k.input());
    int64_t rows = k.input().size(0), length = k.input().size(1);
    double p = k.number("p");
    T* next = k.out().as<T>();
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = i + 1; j < rows; ++j) *next++ = distance(x + i * length, x + j * length, length, p);
    }
  });
}

constexpr OpDef kDistances[] = {
    {.schema = "aten::_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor",
     .out = "_cdist_forward.out",
     .infer = inferBetween,
     .kernel = distancesBetween},
    {.schema = "aten::_pdist_forward(Tensor self, float p=2.0) -> Tensor",
     .out = "_pdist_forward.out",
     .infer = inferWithin,
     .kernel = distancesWithin},
};

}  // namespace

std::span<const OpDef> distanceKernels() { return kDistances; }

}  // namespace ptec
