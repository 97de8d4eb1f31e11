#pragma once

#include "cpu/engine.h"

namespace ptec::cpu {

/// Where the tiles of Winograd's algorithm lie in a batch of images. They are numbered row by row.
class WinogradTiles {
 public:
  /// A patch, and where in its image its first pixel is.
  struct PlacedPatch {
    size_t offset;
    Patch patch;
  };

  WinogradTiles() = default;
  WinogradTiles(const Operation& op, const Dims& result, size_t side);

  size_t count() const { return rows * across; }
  size_t imageOf(size_t tile) const { return tile / across / down_; }
  /// The first pixel of a row of tiles, among those of the whole result.
  size_t firstPixel(size_t row) const;
  /// The pixels of `image` that a tile is computed from.
  PlacedPatch inputPatch(const Dims& image, size_t tile) const { return locate(image, tile, up_, left_, side_ + 2); }
  PlacedPatch resultPatch(size_t tile, size_t channels) const;

  /// The rows of tiles in all images, and the tiles in each.
  size_t rows = 0, across = 0;

 private:
  PlacedPatch locate(const Dims& image, size_t tile, int64_t up, int64_t left, size_t side) const;

  Dims result_;
  size_t side_ = 0, down_ = 0;
  int64_t up_ = 0, left_ = 0;
};

/// Whether `op` is a 3 x 3 convolution with enough channels for the transforms to pay.
bool suitsWinograd(const Operation& op);
/// Whether the algorithm still wins if the filter is transformed at each call, for tiles of 4 x 4. `directCost` is the
/// time of a multiplication in the direct convolution, as a share of one in the algorithm.
bool gainsWithNarrowFilter(const Operation& op, const Dims& result, float directCost);

/// An odd number of cache lines, so that the points of one transform do not compete for the same cache set.
inline uint64_t pointStride(uint64_t words) { return alignUp(words, 32) + 16; }

}  // namespace ptec::cpu
