#include "cpu/integer/block_multiplier.h"

namespace ptec::cpu {
namespace {

/// `target[k][j] = source[j][k]`, with each row of the target padded to whole vectors.
void transposeWords(const IntegerKernels& kernels, const void* source, size_t stride, size_t rows, size_t columns,
                    void* target) {
  kernels.pack(static_cast<const float*>(source), /*depthStride=*/1, stride, columns, rows,
               static_cast<float*>(target));
}

uint64_t widenedWords(const IntegerMatrix& matrix) { return uint64_t{matrix.rowWords()} * matrix.panels.width; }

uint64_t aWords(const IntegerMatrix& matrix, size_t rows) {
  return alignUp(uint64_t{rows} * matrix.rowStride(), kCacheLine / sizeof(Word));
}

}  // namespace

uint64_t BlockMultiplier::scratchWords(const IntegerMatrix& matrix, size_t rows) {
  uint64_t spare = matrix.isPacked ? 0 : widenedWords(matrix);
  // The transposed rows, and the products of a panel's excess both ways round.
  if (!matrix.excess.empty())
    spare = uint64_t{roundUp(rows, matrix.panels.lanes)} * (matrix.rowWords() + 2 * matrix.panels.width);
  return aWords(matrix, rows) + widenedWords(matrix) + spare;
}

BlockMultiplier::BlockMultiplier(const IntegerKernels& kernels, const IntegerMatrix& matrix, size_t rows, Word* scratch)
    : kernels_(kernels),
      matrix_(matrix),
      rows_(rows),
      a_(scratch),
      widened_(a_ + aWords(matrix, rows)),
      spare_(widened_ + widenedWords(matrix)) {}

void BlockMultiplier::takeSteps(const int8_t* steps, size_t stride) const {
  matrix_.product->prepareRows(steps, stride, rows_, matrix_.groups, a_, matrix_.rowStride());
  if (transposesRows()) transposeWords(kernels_, a_, matrix_.rowStride(), rows_, matrix_.rowWords(), spare_);
}

void BlockMultiplier::multiply(size_t panel, int32_t* sums, size_t stride) const {
  const Panels& panels = matrix_.panels;
  const Word* weights = matrix_.panel(panel);
  if (!matrix_.isPacked) {
    if (rows_ == 1 && matrix_.product == &kernels_.shorts && matrix_.depth % kUnpackedDepth == 0) {
      const auto* steps = reinterpret_cast<const int8_t*>(weights);
      return kernels_.multiplyShortRowUnpacked(a_, steps, matrix_.depth, panels.columnsOf(panel), sums);
    }
    size_t words = matrix_.columnHalfWords / 2;
    transposeWords(kernels_, weights, words, panels.columnsOf(panel), words, spare_);
    weights = spare_;
  }
  bool addsExcess = !matrix_.excess.empty() && !transposesRows();
  if (addsExcess) prefetchBytes(excessOf(panel).data(), excessOf(panel).size_bytes());
  bool isLast = panel + 1 == panels.count();
  matrix_.product->multiply({.a = a_,
                             .aStride = matrix_.rowStride(),
                             .panel = weights,
                             .rows = rows_,
                             .words = matrix_.rowWords(),
                             .columns = panels.columnsOf(panel),
                             .initial = transposesRows() ? excessProducts(panel) : nullptr,
                             .initialStride = panels.widthOf(panel),
                             .sums = sums,
                             .sumStride = stride,
                             .upcoming = isLast ? nullptr : matrix_.panel(panel + 1),
                             .upcomingWords = isLast ? 0 : panels.width * matrix_.columnHalfWords / 2},
                            widened_);
  if (addsExcess) addExcess(panel, sums, stride);
}

/// Each excess belongs to one column, so vectors go along the rows here.
const int32_t* BlockMultiplier::excessProducts(size_t panel) const {
  size_t height = roundUp(rows_, kernels_.lanes), columns = matrix_.panels.widthOf(panel);
  auto* byColumn = reinterpret_cast<int32_t*>(spare_ + matrix_.rowWords() * height);
  int32_t* byRow = byColumn + columns * height;
  std::fill_n(byColumn, columns * height, 0);
  std::span excesses = excessOf(panel);
  kernels_.multiplyExcess(excesses.data(), excesses.data() + excesses.size(), spare_, height, byColumn);
  transposeWords(kernels_, byColumn, height, columns, height, byRow);
  return byRow;
}

std::span<const Excess> BlockMultiplier::excessOf(size_t panel) const {
  size_t first = matrix_.excessStarts[panel];
  return std::span(matrix_.excess).subspan(first, matrix_.excessStarts[panel + 1] - first);
}

void BlockMultiplier::addExcess(size_t panel, int32_t* sums, size_t stride) const {
  // Neighbours add to one sum and would wait for each other, so the list is read in several places at once.
  constexpr size_t kPlaces = 4;
  std::span excesses = excessOf(panel);
  size_t length = excesses.size() / kPlaces;
  for (size_t r = 0; r < rows_; ++r, sums += stride) {
    const auto* steps = reinterpret_cast<const uint8_t*>(row(r));
    auto add = [&](Excess excess) { sums[excess.column] += steps[excess.depth] * excess.weight; };
    for (size_t i = 0; i < length; ++i) {
      for (size_t place = 0; place < kPlaces; ++place) add(excesses[place * length + i]);
    }
    std::ranges::for_each(excesses.subspan(kPlaces * length), add);
  }
}

}  // namespace ptec::cpu
