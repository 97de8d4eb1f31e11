#pragma once

#include "cpu/epilogue.h"
#include "cpu/panels.h"

namespace ptec::cpu {

/// The right side of a float32 product, cut into panels of columns that lie one after another.
struct PackedMatrix {
  Panels panels() const { return {columns, kernels->panelWidth, kernels->lanes}; }
  /// How many 32-bit words a column takes, and all of them.
  size_t words() const { return divideUp(depth, weightsPerWord(type)); }
  uint64_t size() const { return uint64_t{words()} * panels().paddedColumns(); }

  /// Writes one panel of the matrix at `source` to its place in the packed matrix at `target`. Strides count words.
  void packPanel(size_t panel, const float* source, size_t depthStride, size_t columnStride, float* target) const;

  /// The floats that `piece` needs for `height` rows, and that `multiply` needs.
  size_t bufferFloats(size_t height) const;
  size_t bufferFloats() const { return bufferFloats(pieceDepth()); }
  /// Rows of a panel from `top` on, which starts a word, as floats. Narrow ones are widened into `buffer`.
  const float* piece(size_t panel, size_t top, size_t height, float* buffer) const;
  /// All the panels as floats in `memory`, which has room for whole words of them.
  PackedMatrix widened(float* memory) const;

  /// Rows of the left side, A, and of the result, C.
  struct Rows {
    const float* a;
    size_t aStride, count;
    /// The first column of the first row of the result, which `epilogue` refers to as well.
    float* c;
    size_t cStride;
    Epilogue epilogue;
    /// Leaves out the later columns of A and rows of B.
    size_t depthLimit = SIZE_MAX;
  };
  /// Multiplies `rows` by the panels in [first, last).
  void multiply(const Rows& rows, size_t first, size_t last, float* buffer) const;
  /// For float32 weights, which need no buffer.
  void multiply(const Rows& rows) const { multiply(rows, 0, panels().count(), nullptr); }

  const VectorKernels* kernels;
  size_t depth, columns;
  const float* data = nullptr;
  WeightType type = WeightType::F32;
  /// A matrix that is used where it lies is not in panels. Its pieces are packed when they are needed if it lies by
  /// column, and read as they are if it lies by row, `rowStride` apart.
  enum class Layout : uint8_t { Panels, ByColumn, ByRow } layout = Layout::Panels;
  size_t rowStride = 0;
  /// A factor for each column, for the epilogue; may be null.
  const float* scales = nullptr;

 private:
  size_t pieceDepth() const;
  const NarrowKernels& narrowKernels() const;
  /// As `piece`, but of the weights' own type.
  const float* pieceOfWords(size_t panel, size_t top, size_t height, float* buffer) const;
};

/// The weights of a fully connected layer, or of a convolution with one group. They stay as narrow as they are stored.
PackedMatrix packFilter(Engine& engine, const Subgraph& graph, const Operation& op);

}  // namespace ptec::cpu
