#include "ops/kernels/planes.h"

namespace ptec {
namespace {

/// Neighbouring dims that are all reduced, or all kept.
struct DimGroup {
  int64_t size = 1, stride = 0;
  bool isReduced = false;
};

/// Some dims of the input, from the innermost to the outermost.
struct OuterDims {
  int64_t offset(int64_t position) const {
    int64_t result = 0;
    for (int d = 0; d < sizes.size(); ++d) {
      result += position % sizes[d] * strides[d];
      position /= sizes[d];
    }
    return result;
  }
  Dims sizes, strides;
};

}  // namespace

void forEachReducedPlane(const Kernel& k, const Dims& sizes, DimSet reduced,
                         FunctionRef<void(const ReducedPlane&)> visit) {
  if (sizes.product() == 0) return;
  // From the innermost on, reduced and kept groups take turns. Those that are never filled in have size 1.
  std::array<DimGroup, kMaxRank> groups;
  size_t count = 0;
  int64_t stride = 1;
  for (int d = sizes.size() - 1; d >= 0; --d) {
    if (sizes[d] == 1) continue;
    if (count == 0 || groups[count - 1].isReduced != reduced[d]) groups[count++] = {1, stride, reduced[d]};
    groups[count - 1].size *= sizes[d];
    stride *= sizes[d];
  }
  OuterDims kept, summed;
  for (size_t i = 2; i < count; ++i) {
    OuterDims& dims = groups[i].isReduced ? summed : kept;
    dims.sizes.push_back(groups[i].size);
    dims.strides.push_back(groups[i].stride);
  }

  // A plane's kept dim is cut into parts whose results stay in the cache, and which threads can share.
  constexpr int64_t kColumnsInPart = 2048, kElementsInPart = 1 << 14;
  const DimGroup &columns = groups[0], &rows = groups[1];
  const DimGroup& cut = columns.isReduced ? rows : columns;
  int64_t partSize = columns.isReduced ? std::max<int64_t>(kElementsInPart / columns.size, 1) : kColumnsInPart;
  int64_t parts = (cut.size + partSize - 1) / partSize;
  int64_t tasks = kept.sizes.product() * parts;
  int64_t layers = summed.sizes.product();
  k.forRanges(tasks, stride / tasks, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      int64_t position = task / parts;
      int64_t first = task % parts * partSize;
      int64_t start = kept.offset(position) + first * cut.stride;
      ReducedPlane plane{.result = position * cut.size + first,
                         .rows = rows.size,
                         .columns = columns.size,
                         .rowStride = rows.stride,
                         .reducesEachRow = columns.isReduced};
      (columns.isReduced ? plane.rows : plane.columns) = std::min(partSize, cut.size - first);
      for (int64_t layer = 0; layer < layers; ++layer) {
        plane.input = start + summed.offset(layer);
        visit(plane);
      }
    }
  });
}

}  // namespace ptec
