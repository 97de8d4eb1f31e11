// The inner loops of our own float32 steps. kernels.cpp is compiled once for each instruction set.
// Strides count floats. Any pointer may be read a vector past its last element, as `kReadSlack` allows.
#pragma once

#include <cstddef>

namespace ptec::xnn::run {

enum class Activation : unsigned char { None, Silu, Gelu, TanhGelu };

/// What is done to a sum before it is stored, in this order.
struct Finish {
  const float* bias = nullptr;
  /// Laid out as the result is. It may be the result itself.
  const float* addend = nullptr;
  float min = -__builtin_inff(), max = __builtin_inff();
  Activation activation = Activation::None;
};

/// C = A B for one panel of B.
struct PanelProduct {
  const float* a;
  size_t aStride;
  /// [depth, `columns` rounded up to whole vectors]
  const float* panel;
  size_t rows, depth, columns;
  float* c;
  size_t cStride;
  Finish finish;
  /// The next panel, to be brought into the cache meanwhile.
  const float* upcoming;
};

/// One row of an NHWC result.
struct DepthwiseRow {
  /// The image row under each row of the filter; null in the padding.
  const float* const* rows;
  /// [kernel, kernel, channels]
  const float* filter;
  size_t kernel, stride, padding, width, resultWidth, channels;
  float* result;
  Finish finish;
};

/// A square of pixels in an NHWC image, of which only rows [top, bottom) and columns [left, right) exist.
struct Patch {
  size_t top, bottom, left, right;
  size_t rowStride, channels;
};

/// Winograd's F(tile x tile, 3 x 3). Each of the (tile + 2)^2 points of a transform is `pointStride` from the last.
struct WinogradKernels {
  /// `taps` holds nine runs of `count` floats, which is a whole number of vectors.
  void (*transformFilter)(const float* taps, size_t count, float* points, size_t pointStride);
  /// `first` is the pixel at (top, left).
  void (*transformInput)(const float* first, const Patch& patch, float* points, size_t pointStride);
  void (*transformResult)(const float* points, size_t pointStride, float* first, const Patch& patch, const Finish&);
};

struct VectorKernels {
  size_t lanes, panelWidth, tileRows;

  void (*multiply)(const PanelProduct&);
  /// Makes a panel, quickly if one of the two strides is 1.
  void (*pack)(const float* b, size_t depthStride, size_t columnStride, size_t depth, size_t columns, float* panel);
  /// For square filters of 3, 5 or 7, with strides of 1 or 2.
  void (*depthwise)(const DepthwiseRow&);
  void (*activate)(Activation activation, const float* x, float* y, size_t count);
  /// Replaces x with exp(x * scale + mask - their maximum), and returns the sum. `mask` may be null.
  /// The row is padded to whole vectors.
  float (*exponentiate)(float* row, size_t count, float scale, const float* mask);
  /// Copies `runs` runs of `count` floats, and may overwrite the vector after each.
  void (*gather)(const float* source, size_t sourceStride, float* target, size_t targetStride, size_t runs,
                 size_t count);
  WinogradKernels winograd2, winograd4;
};

// Each build defines those that suit its processor.
extern const VectorKernels kAvx512Kernels, kAvx2Kernels, kWasmKernels;

}  // namespace ptec::xnn::run
