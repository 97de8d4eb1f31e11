// Distances between the rows of matrices.
#include <numeric>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

/// One row is compared with this many others at once, over this many of their elements. Longer rows are summed in
/// parts, and those in double, so that no sum drifts.
constexpr int64_t kRowsAbreast = 32, kElementsInSum = 256;

template <class T>
using Gaps = std::array<T, kRowsAbreast>;

/// `others` holds each element of the other rows side by side.
template <class T, class Join>
Gaps<T> joinGaps(std::span<const T> row, const Gaps<T>* others, Join join) {
  return vectorized([=] {
    Gaps<T> totals{};
    for (size_t i = 0; i < row.size(); ++i) {
      for (int j = 0; j < kRowsAbreast; ++j) totals[j] = join(totals[j], row[i] - others[i][j]);
    }
    return totals;
  });
}

/// Other powers than 1 and 2 are taken in double, where they neither overflow nor vanish so soon.
template <class T>
Gaps<double> sumPowersOfGaps(std::span<const T> row, const Gaps<T>* others, int64_t count, double p) {
  Gaps<double> totals{};
  for (size_t i = 0; i < row.size(); ++i) {
    for (int j = 0; j < count; ++j) {
      double gap = std::abs(static_cast<double>(row[i]) - others[i][j]);
      totals[j] += p == 0 ? kMinimum(std::ceil(gap), 1.0) : math::pow(gap, p);
    }
  }
  if (p == 0) return totals;
  for (int j = 0; j < count; ++j) totals[j] = math::pow(totals[j], 1 / p);
  return totals;
}

template <class T>
Gaps<double> distancesFrom(std::span<const T> row, const Gaps<T>* others, int64_t count, double p) {
  Gaps<double> totals{};
  if (std::isinf(p)) {
    auto larger = [](T total, T gap) { return kMaximum(total, std::abs(gap)); };
    std::ranges::copy(joinGaps(row, others, larger), totals.begin());
    return totals;
  }
  if (p != 1 && p != 2) return sumPowersOfGaps(row, others, count, p);
  for (size_t first = 0; first < row.size(); first += kElementsInSum) {
    std::span<const T> part = row.subspan(first, std::min<size_t>(kElementsInSum, row.size() - first));
    Gaps<T> sums = p == 1 ? joinGaps(part, others + first, [](T total, T gap) { return total + std::abs(gap); })
                          : joinGaps(part, others + first, [](T total, T gap) { return total + gap * gap; });
    for (int j = 0; j < kRowsAbreast; ++j) totals[j] += sums[j];
  }
  if (p == 2) vectorized([&totals] { std::ranges::for_each(totals, [](double& total) { total = std::sqrt(total); }); });
  return totals;
}

/// Measures rows of `length` elements against a group of others.
template <class T>
class RowGroup {
 public:
  RowGroup(const Kernel& k, int64_t length) : length_(length), p_(k.number("p")), others_(k.scratch<Gaps<T>>(length)) {}

  /// Takes the rows from `first` on, or as many of the `available` as fit.
  void load(const T* first, int64_t available) {
    count = std::min(available, kRowsAbreast);
    for (int64_t i = 0; i < length_; ++i) {
      others_[i] = {};
      for (int64_t j = 0; j < count; ++j) others_[i][j] = first[j * length_ + i];
    }
  }

  Gaps<double> distancesTo(const T* row) const {
    return distancesFrom<T>({row, static_cast<size_t>(length_)}, others_, count, p_);
  }

  int64_t count = 0;

 private:
  int64_t length_;
  double p_;
  Gaps<T>* others_;
};

/// The rows of one of cdist's matrices, and how far apart their distances lie in the result.
template <class T>
struct MeasuredRows {
  const T* data;
  int64_t count, resultStride;
};

template <class T>
void measureAllPairs(const Kernel& k, RowGroup<T>& group, MeasuredRows<T> single, MeasuredRows<T> grouped, T* out) {
  // A few rows would leave most of a group empty.
  if (grouped.count < std::min(single.count, kRowsAbreast)) std::swap(single, grouped);
  int64_t length = k.input().size(-1);
  for (int64_t first = 0; first < grouped.count; first += kRowsAbreast) {
    group.load(grouped.data + first * length, grouped.count - first);
    k.forRanges(single.count, kRowsAbreast * length / 8, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        Gaps<double> distances = group.distancesTo(single.data + i * length);
        T* y = out + i * single.resultStride + first * grouped.resultStride;
        for (int64_t j = 0, count = group.count, stride = grouped.resultStride; j < count; ++j)
          y[j * stride] = static_cast<T>(distances[j]);
      }
    });
  }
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
  Dims batches = out.sizes;
  batches.pop_back();
  batches.pop_back();
  int64_t rows = out.size(-2), columns = out.size(-1);
  withComputeType<Floats>(out.dtype, [&]<class T>(T) {
    const T* a = elements<T>(k, x);
    const T* b = elements<T>(k, y);
    T* next = out.as<T>();
    RowGroup<T> group(k, x.size(-1));
    Dims batch = Dims::filled(batches.size(), 0);
    auto offset = [&](const Dims& strides) {
      return std::inner_product(batch.begin(), batch.end(), strides.begin(), int64_t{0});
    };
    do {
      measureAllPairs<T>(k, group, {a + offset(left), rows, columns}, {b + offset(right), columns, 1}, next);
      next += rows * columns;
    } while (advance(batch, batches));
  });
}

Types inferPdist(const Args& a) {
  checkFloat(a.self());
  checkRank(a.self(), 2, "pdist's input");
  return {a.self().with(Shape{a.self().size(0) * (a.self().size(0) - 1) / 2})};
}

void pdist(Kernel& k) {
  int64_t rows = k.input().size(0), length = k.input().size(1);
  if (rows < 2) return;
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    const T* x = elements<T>(k, k.input());
    RowGroup<T> group(k, length);
    for (int64_t first = 0; first < rows; first += kRowsAbreast) {
      group.load(x + first * length, rows - first);
      int64_t end = first + group.count;
      for (int64_t i = 0; i + 1 < end; ++i) {
        Gaps<double> distances = group.distancesTo(x + i * length);
        // The pairs of each row with the later ones follow those of the rows before it.
        T* y = k.out().as<T>() + i * (2 * rows - i - 1) / 2;
        for (int64_t j = std::max(first, i + 1); j < end; ++j) y[j - i - 1] = static_cast<T>(distances[j - first]);
      }
    }
  });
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
