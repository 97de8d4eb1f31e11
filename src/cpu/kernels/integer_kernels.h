// The inner loops of the quantized layers. integer_kernels.cpp is compiled once for each instruction set, and fills an
// `IntegerKernels` from integer/. Sums are exact, and no float operations are fused, so all of them give the same bits.
// A "step" is a quantized number. Any pointer may be read a vector past its last element.
#pragma once

#include "cpu/kernels/kernels.h"

namespace ptec::cpu {

/// What one lane multiplies at once: a few steps that follow each other along the depth of a product.
using Word = uint32_t;

/// A step q stands for `scale * (q - zeroPoint)`.
struct ScaleAndZero {
  float scale;
  int32_t zeroPoint;
};

/// How many 4-bit weights share a scale in a panel, and the words that they take.
constexpr size_t kNibbleGroup = 32, kNibbleGroupWords = 4;

/// Sums = initial + A B, for one panel of B. The sums are written in whole vectors.
struct IntegerProduct {
  const Word* a;
  size_t aStride;
  /// [words, `columns` rounded up to whole vectors]
  const Word* panel;
  /// `words` counts those in a row of A. None of the three is 0.
  size_t rows, words, columns;
  /// May be null, or `sums`.
  const int32_t* initial;
  size_t initialStride;
  int32_t* sums;
  size_t sumStride;
  /// Brought into the cache meanwhile.
  const Word* upcoming;
  size_t upcomingWords;
};

/// One way to multiply rows of int8 steps by a panel of weights.
struct ProductKernels {
  /// The depth is rounded up to whole groups of this many steps, each of which takes `groupWords` in a row of A.
  size_t groupDepth, groupWords;
  /// What `prepareRows` adds to each step.
  int32_t shift;
  /// Makes rows of A, and may overwrite the vector after each.
  void (*prepareRows)(const int8_t* steps, size_t stride, size_t rows, size_t groups, Word* a, size_t aStride);
  /// `buffer` has room for a panel of `words`, into which the weights may be widened.
  void (*multiply)(const IntegerProduct&, Word* buffer);
};

/// The part of a weight that its panel cannot hold; see `IntegerKernels::bytesSaturate`.
struct Excess {
  uint16_t depth;
  uint8_t column;
  int8_t weight;
};

/// A block of int32 sums, or of float32 ones.
struct SumBlock {
  const void* first;
  size_t stride, rows, columns;
  bool isFloat;
};

/// result = epilogue((sum - (zeroPoint + shift) * weightSum) * scale), but for the activation.
struct FloatResults {
  /// One for each column, of the type of the sums.
  const void* weightSums;
  /// Row r of the block has number `(firstRow + r) / rowsPerScale`.
  const ScaleAndZero* rowScales;
  size_t firstRow, rowsPerScale;
  int32_t shift;
  /// It must have scales and a bias.
  Epilogue epilogue;
  float* first;
  size_t stride;
};

/// result = clamp(round((sum + offset) * scale) + zeroPoint). Float sums have no offsets.
struct StepResults {
  const int32_t* offsets;
  const float* scales;
  int32_t zeroPoint, min, max;
  int8_t* first;
  size_t stride;
};

/// result = clamp(((own * ownFactor + other * otherFactor + offset) >> shift) + zeroPoint)
struct StepSum {
  int32_t ownFactor, otherFactor, offset, shift, zeroPoint, min, max;
};

struct StepBlock {
  const int8_t* first;
  size_t stride, rows, columns;
};

/// The lowest and highest of some floats and 0. If a float is not finite, neither is one of these.
struct FloatRange {
  float low, high;
};

constexpr size_t kWinogradTile = 4, kWinogradSide = kWinogradTile + 2, kWinogradPoints = kWinogradSide * kWinogradSide;

/// Winograd's F(4 x 4, 3 x 3) in whole numbers. It is exact for any sum below 2^25 in magnitude.
struct IntegerWinogradKernels {
  /// Makes one row of points from nine panels of `words` int8 words. Each point is a panel of twice as many int16
  /// words.
  void (*transformFilter)(size_t row, const Word* taps, size_t tapStride, size_t words, size_t width, Word* points,
                          size_t pointStride);
  /// `first` is the pixel at (top, left), and `padding` the step of the pixels that do not exist.
  void (*transformInput)(const int8_t* first, const Patch& patch, int32_t padding, Word* points, size_t pointStride);
  /// The product with a transformed panel.
  void (*multiply)(const IntegerProduct&);
  /// The patch's channels are a whole number of vectors.
  void (*transformResult)(const int32_t* points, size_t pointStride, int32_t* first, const Patch& patch);
};

struct IntegerKernels {
  /// The words in a vector, the columns in a panel, and the rows that a product makes at once.
  size_t lanes, panelWidth, tileRows;

  /// Int8 weights, with both sides widened to int16.
  ProductKernels shorts;
  /// The same for one row, with the weights as the file has them.
  void (*multiplyShortRowUnpacked)(const Word* a, const int8_t* weights, size_t depth, size_t columns, int32_t* sums);
  /// Whether those are faster than a float32 product.
  bool shortsBeatFloats;
  /// Int8 weights, multiplied as bytes; all null where there is no such instruction. Each column keeps `groupWords`
  /// of its words together in the panel.
  ProductKernels bytes;
  /// If so, the two weights in half a word may add up to at most 128 in magnitude, and the rest is an `Excess`.
  bool bytesSaturate;
  /// Weights of 4 bits, stored plus 8. In the panel, a row of bfloat16 scales follows each group. The sums are floats.
  ProductKernels nibbles;
  /// Puts the eight weights of each word into the order that `nibbles` needs.
  void (*arrangeNibbles)(Word* words, size_t count);
  /// Adds the products of a transposed A, [words, width], to transposed sums, [columns, width].
  void (*multiplyExcess)(const Excess* first, const Excess* last, const Word* a, size_t width, int32_t* sums);
  /// As `VectorKernels::pack`.
  void (*pack)(const float* b, size_t depthStride, size_t columnStride, size_t depth, size_t columns, float* panel);
  IntegerWinogradKernels winograd;

  FloatRange (*findRange)(const float* x, size_t count);
  void (*quantize)(const float* x, size_t count, float inverseScale, int32_t zeroPoint, int8_t* steps);
  /// Makes a row of A for `shorts`, with 16-bit steps. It may overwrite the vector after the row.
  void (*quantizeToShorts)(const float* x, size_t count, float inverseScale, Word* a);
  /// Gives each step less the zero point. It may overwrite the rest of the last vector.
  void (*widenSteps)(const int8_t* steps, size_t count, int32_t zeroPoint, float* wide);
  /// Applies the addend, gate and bounds of the epilogue.
  void (*dequantize)(const StepBlock& steps, ScaleAndZero scale, const Epilogue&, float* result, size_t stride);
  void (*storeFloats)(const SumBlock&, const FloatResults&);
  void (*storeSteps)(const SumBlock&, const StepResults&);
  /// `own` is laid out as `other` is, and takes the result.
  void (*addSteps)(const StepSum&, int8_t* own, const StepBlock& other);
};

// Each build defines those that suit its processor.
extern const IntegerKernels kAvx512VnniIntegerKernels, kAvxVnniIntegerKernels, kAvx2IntegerKernels;
extern const IntegerKernels kNeonMatrixIntegerKernels, kNeonDotIntegerKernels, kBaselineIntegerKernels;

}  // namespace ptec::cpu
