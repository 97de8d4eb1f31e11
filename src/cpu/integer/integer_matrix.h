#pragma once

#include "cpu/panels.h"

namespace ptec::cpu {

/// The quantized weights of a product, packed for one of the `ProductKernels`. They take about as much memory as they
/// do in the file.
struct IntegerMatrix {
  /// What the weights will be multiplied by.
  enum class Use : uint8_t {
    /// Int8 steps, in the fastest way.
    Steps,
    /// Steps of 16 bits.
    Shorts,
    /// Int8 steps, perhaps by Winograd's algorithm, which needs each weight whole and in its plain place.
    Winograd,
  };
  /// `filter` has a row for each column of the product.
  static const IntegerMatrix& of(Engine& engine, const TensorInfo& filter, Use use);

  /// The words in a row of A, and how far apart such rows lie.
  size_t rowWords() const { return groups * product->groupWords; }
  size_t rowStride() const { return rowWords() + panels.lanes; }
  const Word* panel(size_t index) const { return data + panels.left(index) * columnHalfWords / 2; }

  const ProductKernels* product;
  Panels panels;
  size_t depth, groups;
  /// How much of a panel one column takes. A group of nibbles has half a word for its scale.
  size_t columnHalfWords;
  const Word* data = nullptr;
  /// If not, `data` is the filter as the file has it, and each panel is packed when it is needed.
  bool isPacked = true;
  /// Whether the sums, and `weightSums`, are floats that each group's scale has been applied to.
  bool hasFloatSums = false;
  /// For each column, with room for a vector more.
  std::vector<int32_t> weightSums;
  /// The largest sum of magnitudes in a column of int8 weights.
  int64_t largestNorm = 0;
  /// Panel by panel, and where that of each panel starts and the last ends.
  std::vector<Excess> excess;
  std::vector<size_t> excessStarts;
};

}  // namespace ptec::cpu
