// The inner loops of our own steps. kernels.cpp is compiled once for each instruction set, and fills a `VectorKernels`
// from the folder for each type of element, such as f32/.
// Strides count floats. Any pointer may be read a vector past its last element, as `kReadSlack` allows.
// All of them treat NaN, infinities and subnormal numbers as PyTorch does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptec::cpu {

enum class ActivationKind : unsigned char { None, Silu, Gelu, TanhGelu, Sigmoid, Tanh, Exp, Hardswish, Elu, LeakyRelu };

struct Activation {
  ActivationKind kind = ActivationKind::None;
  /// ELU's alpha, or leaky ReLU's slope.
  float factor = 0;
};

/// What is done to a sum before it is stored, in this order.
struct Epilogue {
  /// A factor for each column.
  const float* scales = nullptr;
  const float* bias = nullptr;
  /// These two are laid out as the result is. Only products and `dequantize` take a gate, which is a factor.
  const float *addend = nullptr, *gate = nullptr;
  float min = -__builtin_inff(), max = __builtin_inff();
  Activation activation;
};

/// C = A B for one panel of B.
struct PanelProduct {
  const float* a;
  size_t aStride;
  /// Each of its rows is read in whole vectors.
  const float* panel;
  size_t panelStride;
  /// None of them is 0.
  size_t rows, depth, columns;
  float* c;
  size_t cStride;
  /// Whether C holds the sums of earlier parts of the depth.
  bool accumulates;
  Epilogue epilogue;
  /// The next panel, to be brought into the cache meanwhile.
  const float* upcoming;
};

/// How the weights of a float32 product are stored. In a panel, narrow weights that follow each other along the depth
/// share a 32-bit word, which takes the place of one float.
enum class WeightType : unsigned char { F32, F16, BF16, Int8 };
constexpr size_t weightsPerWord(WeightType type) {
  if (type == WeightType::F32) return 1;
  return type == WeightType::Int8 ? 4 : 2;
}

/// The kernels for weights that are not packed take a depth that is a multiple of this.
constexpr size_t kUnpackedDepth = 32;

struct NarrowKernels {
  /// Makes a panel of floats, and rounds its depth up to whole words.
  void (*widen)(const float* words, size_t depth, size_t width, float* wide);
  /// Takes the panel as it is, for one row whose depth is whole words.
  void (*multiplyRow)(const PanelProduct&);
  /// The same for weights that are not packed: those of each column lie together, `panelStride` from the last.
  void (*multiplyRowUnpacked)(const PanelProduct&);
};

/// One row of an NHWC result.
struct DepthwiseRow {
  /// The image row under each row of the filter; null in the padding.
  const float* const* rows;
  /// [kernel, kernel, channels]
  const float* filter;
  size_t kernel, stride, padding, width, resultWidth, channels;
  float* result;
  Epilogue epilogue;
};

enum class Arithmetic : unsigned char { Add, Subtract, Multiply, Divide, Minimum, Maximum, Prelu };

/// Two matrices, combined element by element into a dense one.
struct BinaryRows {
  struct Operand {
    const float* first;
    /// `columnStride` is 0 or 1.
    size_t rowStride, columnStride;
  };
  Arithmetic arithmetic;
  Operand left, right;
  float* result;
  size_t rows, columns;
  float min = -__builtin_inff(), max = __builtin_inff();
};

/// The product of each of a few queries, which lie one after another, with each key.
struct KeyScores {
  const float *queries, *keys;
  size_t queryCount, keyCount, keyStride, depth;
  /// Each row is written up to a multiple of four.
  float* scores;
  size_t scoreStride;
};

/// The pixels of an NHWC image that are pooled into one.
struct PoolArea {
  const float* first;
  size_t rows, rowStride, columns, columnStride, channels;
  float* result;
  float min, max;
};

/// Two places along one dim of an image, and the share of each in what lies between them.
struct Neighbours {
  size_t offsets[2];
  float weights[2];
};

/// A square of pixels in an NHWC image, of which only rows [top, bottom) and columns [left, right) exist.
struct Patch {
  size_t top, bottom, left, right;
  size_t rowStride, channels;
};

/// Winograd's F(tile x tile, 3 x 3). Each of the (tile + 2)^2 points of a transform is `pointStride` from the last.
struct WinogradKernels {
  /// Makes one row of points, each a run of `count` floats, from nine such runs. `count` is a whole number of vectors.
  void (*transformFilter)(size_t row, const float* taps, size_t tapStride, size_t count, float* points,
                          size_t pointStride);
  /// The inverse of all its rows, which gives the nine runs one after another. A tap that is lost in the rounding of
  /// its neighbours comes back as zero.
  void (*recoverFilter)(const float* points, size_t pointStride, float* taps, size_t count);
  /// `first` is the pixel at (top, left).
  void (*transformInput)(const float* first, const Patch& patch, float* points, size_t pointStride);
  void (*transformResult)(const float* points, size_t pointStride, float* first, const Patch& patch, const Epilogue&);
};

struct VectorKernels {
  /// The floats in a vector, the columns in a panel of packed weights, and the rows that a product makes at once.
  size_t lanes, panelWidth, tileRows;

  void (*multiply)(const PanelProduct&);
  NarrowKernels halves, bfloats, bytes;
  /// Makes a panel, quickly if one of the two strides is 1.
  void (*pack)(const float* b, size_t depthStride, size_t columnStride, size_t depth, size_t columns, float* panel);
  /// For square filters of 3, 5 or 7, with strides of 1 or 2.
  void (*depthwise)(const DepthwiseRow&);
  void (*activate)(Activation activation, const float* x, float* y, size_t rows, size_t stride, size_t count);
  void (*clamp)(const float* x, float* y, size_t count, float min, float max);
  void (*combine)(const BinaryRows&);
  /// Makes y the softmax of x * scale + mask, but for a factor, which it returns. `mask` may be null.
  float (*exponentiate)(const float* x, float* y, size_t count, float scale, const float* mask);
  void (*scoreKeys)(const KeyScores&);
  /// How many floats are left without those at the end that are at most `floor`.
  size_t (*lengthAbove)(const float* x, size_t count, float floor);
  /// Divides each row by its root mean square. `gains` may be null.
  void (*normalizeRows)(const float* x, const float* gains, float epsilon, size_t rows, size_t columns, float* y);
  /// A rotary embedding of one row, which turns each element of its first half with its twin in the second.
  void (*rotate)(const float* x, const float* cosines, const float* sines, size_t half, float* y);
  void (*maxPool)(const PoolArea&);
  void (*averagePool)(const PoolArea&);
  /// Makes one row of a resized NHWC image, of `width` pixels.
  void (*interpolate)(const float* image, const Neighbours& row, const Neighbours* columns, size_t width,
                      size_t channels, float* result);
  void (*sumColumns)(const float* x, size_t rows, size_t stride, size_t columns, double* sums);
  /// The largest magnitude in each row, or NaN if it has one.
  void (*findPeaks)(const float* x, size_t rows, size_t stride, size_t columns, float* peaks);
  /// Copies `runs` runs of `count` bytes, and may overwrite the vector after each. These strides count bytes.
  void (*gather)(const uint8_t* source, size_t sourceStride, uint8_t* target, size_t targetStride, size_t runs,
                 size_t count);
  WinogradKernels winograd2, winograd4;
};

// Each build defines those that suit its processor.
extern const VectorKernels kAvx512Kernels, kAvx2Kernels, kBaselineKernels;

}  // namespace ptec::cpu
