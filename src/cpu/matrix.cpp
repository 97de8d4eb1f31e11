#include "cpu/matrix.h"

namespace ptec::xnn::run {

void PackedMatrix::packPanel(size_t panel, const float* source, size_t depthStride, size_t columnStride,
                             float* target) const {
  size_t left = panel * kernels->panelWidth;
  kernels->pack(source + left * columnStride, depthStride, columnStride, depth,
                std::min(kernels->panelWidth, columns - left), target + left * depth);
}

void PackedMatrix::multiply(const Rows& rows, size_t first, size_t last) const {
  // Each piece of a panel stays in the cache while every row passes over it.
  constexpr size_t kMaxDepth = 768;
  size_t step = divideUp(depth, divideUp(depth, kMaxDepth));
  for (size_t panel = first; panel < last; ++panel) {
    size_t left = panel * kernels->panelWidth, count = std::min(kernels->panelWidth, columns - left);
    size_t width = divideUp(count, kernels->lanes) * kernels->lanes;
    Finish whole = Epilogue::at(rows.finish, left, left);
    for (size_t top = 0; top < depth; top += step) {
      size_t height = std::min(step, depth - top);
      Finish finish = top + height == depth ? whole : Finish();
      const float* piece = data + left * depth + top * width;
      kernels->multiply({rows.a + top, rows.aStride, piece, rows.count, height, count, rows.c + left, rows.cStride,
                         top > 0, finish, piece + height * width});
    }
  }
}

}  // namespace ptec::xnn::run
