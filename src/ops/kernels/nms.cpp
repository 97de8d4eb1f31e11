// Non-maximum suppression, as torchvision defines it.
#include <cmath>
#include <numeric>

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

Types inferNms(const Args& a) {
  const Type &boxes = a.self(), &scores = a.type("scores");
  checkFloat(boxes);
  check(boxes.rank() == 2 && mayEqual(boxes.size(1), 4), "boxes must have the shape [n, 4], not {}", boxes.shape);
  check(scores.rank() == 1 && scores.dtype == boxes.dtype, "{} cannot be the scores of {}", scores, boxes);
  Sym count = sameSize(boxes.size(0), scores.size(0), "the numbers of boxes and scores");
  return {{DType::I64, {count == 0 ? 0 : Sym::unknown({0, count.upperBound()})}}};
}

template <class T>
struct BoundingBox {
  T area() const { return (right - left) * (bottom - top); }

  T intersectionOverUnion(const BoundingBox& other) const {
    T width = std::max<T>(0, std::min(right, other.right) - std::max(left, other.left));
    T height = std::max<T>(0, std::min(bottom, other.bottom) - std::max(top, other.top));
    T intersection = width * height;
    return intersection / (area() + other.area() - intersection);
  }

  T left, top, right, bottom;
};

/// The order of a stable descending sort, which puts NaN first.
std::span<int64_t> rankByScore(const Kernel& k) {
  const auto* scores = elements<double>(k, k["scores"]);
  std::span order(k.scratch<int64_t>(k["scores"].numel()), k["scores"].numel());
  std::iota(order.begin(), order.end(), 0);
  auto isHigher = [&](int64_t a, int64_t b) { return !std::isnan(scores[b]) && !(scores[a] <= scores[b]); };
  std::ranges::sort(order, [&](int64_t a, int64_t b) { return a < b ? !isHigher(b, a) : isHigher(a, b); });
  return order;
}

void suppressNonMaxima(Kernel& k) {
  std::span<int64_t> order = rankByScore(k);
  double threshold = k.number("iou_threshold");
  int64_t count = 0;
  withComputeType<Floats>(k.input().dtype, [&]<class T>(T) {
    const T* corners = elements<T>(k, k.input());
    auto* kept = k.scratch<BoundingBox<T>>(std::ssize(order));
    for (int64_t index : order) {
      const T* row = corners + 4 * index;
      BoundingBox<T> box{row[0], row[1], row[2], row[3]};
      auto suppresses = [&](const BoundingBox<T>& better) { return better.intersectionOverUnion(box) > threshold; };
      if (std::any_of(kept, kept + count, suppresses)) continue;
      kept[count] = box;
      order[count++] = index;
    }
  });
  k.resizeOut(0, {count});
  std::ranges::copy(order.first(count), k.out().as<int64_t>());
}

constexpr OpDef kNms[] = {
    {.schema = "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
     .out = "torchvision::nms.out",
     .infer = inferNms,
     .kernel = suppressNonMaxima},
};

}  // namespace

std::span<const OpDef> nmsKernels() { return kNms; }

}  // namespace ptec
