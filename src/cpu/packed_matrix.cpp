#include "cpu/packed_matrix.h"

namespace ptec::cpu {

void PackedMatrix::packPanel(size_t panel, const float* source, size_t depthStride, size_t columnStride,
                             float* target) const {
  size_t left = panel * kernels->panelWidth;
  kernels->pack(source + left * columnStride, depthStride, columnStride, depth,
                std::min(kernels->panelWidth, columns - left), target + left * depth);
}

void PackedMatrix::multiply(const Rows& rows, size_t first, size_t last) const {
  // Each piece of a panel stays in the cache while every row passes over it.
  constexpr size_t kMaxDepth = 768;
  size_t pieceDepth = divideUp(depth, divideUp(depth, kMaxDepth));
  for (size_t panel = first; panel < last; ++panel) {
    size_t left = panel * kernels->panelWidth;
    size_t count = std::min(kernels->panelWidth, columns - left);
    size_t width = roundUp(count, kernels->lanes);
    Epilogue epilogue = offsetBy(rows.epilogue, left, left);
    for (size_t top = 0; top < depth; top += pieceDepth) {
      size_t height = std::min(pieceDepth, depth - top);
      bool isLastPiece = top + height == depth;
      const float* piece = data + left * depth + top * width;
      kernels->multiply({.a = rows.a + top,
                         .aStride = rows.aStride,
                         .panel = piece,
                         .rows = rows.count,
                         .depth = height,
                         .columns = count,
                         .c = rows.c + left,
                         .cStride = rows.cStride,
                         .accumulates = top > 0,
                         .epilogue = isLastPiece ? epilogue : Epilogue(),
                         .upcoming = piece + height * width});
    }
  }
}

}  // namespace ptec::cpu
