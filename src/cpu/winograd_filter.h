#pragma once

#include "cpu/packed_matrix.h"

namespace ptec::cpu {

/// The filter of a float32 convolution by Winograd's algorithm, in which each point of the transform is one product.
class WinogradFilter {
 public:
  /// A block of tiles. At each point, they have one padded row of pixels each, and get one of products.
  struct Tiles {
    size_t count;
    const float* pixels;
    size_t pixelStride;
    float* products;
    size_t productStride;
  };

  /// Transforms the filter now, which takes up to four times its memory.
  static std::unique_ptr<WinogradFilter> ofFloats(Engine& engine, const TensorInfo& filter, size_t tile);
  /// Keeps the filter in 16 bits, and transforms a piece at a time at each call, for tiles of 4 x 4.
  static std::unique_ptr<WinogradFilter> ofHalves(Engine& engine, const PackedMatrix& filter);
  virtual ~WinogradFilter() = default;

  virtual size_t scratchFloats() const { return 0; }
  virtual void multiply(const Tiles& tiles, float* scratch) const = 0;
  /// For the direct convolution.
  virtual const float* taps() = 0;
};

}  // namespace ptec::cpu
