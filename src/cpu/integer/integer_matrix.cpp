#include "cpu/integer/integer_matrix.h"

#include <numeric>

#include "support/hash.h"

namespace ptec::cpu {
namespace {

using Steps = std::span<const int8_t>;

/// Two products of a byte and a weight fit an int16 if the weights add up to no more than this.
constexpr int kLargestPair = 128;

bool pairFits(Steps weights, size_t k) { return std::abs(weights[k] + weights[k + 1]) <= kLargestPair; }

/// Whether so few pairs have an excess that multiplying bytes is still the faster way. It looks at the first columns.
bool excessIsRare(const FileRange& filter, size_t depth) {
  constexpr size_t kShallowest = 64, kSampleBytes = 32 << 10, kPairsForEachExcess = 24;
  if (depth < kShallowest || depth > std::numeric_limits<decltype(Excess::depth)>::max()) return false;
  Blob sample = subrange(filter, 0, std::min<uint64_t>(filter.size, kSampleBytes)).read();
  Steps weights(reinterpret_cast<const int8_t*>(sample.data()), sample.size());
  size_t excesses = 0;
  for (size_t k = 0; k + 1 < weights.size(); k += 2) excesses += pairFits(weights, k) ? 0 : 1;
  return excesses * kPairsForEachExcess <= weights.size() / 2;
}

/// Builds a matrix column by column.
class ColumnPacker {
 public:
  ColumnPacker(Engine& engine, const TensorInfo& filter, const ProductKernels& product)
      : engine_(engine), kernels_(engine.integers), filter_(filter) {
    matrix_.product = &product;
    matrix_.panels = {narrow<size_t>(filter.sizes[0]), kernels_.panelWidth, kernels_.lanes};
    matrix_.depth = narrow<size_t>(filter.sizes.product()) / matrix_.panels.columns;
    matrix_.groups = divideUp(matrix_.depth, product.groupDepth);
    matrix_.weightSums.resize(matrix_.panels.paddedColumns() + kernels_.panelWidth);
  }

  /// `held` is the filter, if it can be used where it lies.
  IntegerMatrix packBytes(const void* held) {
    column_.resize(matrix_.groups * matrix_.product->groupDepth / sizeof(Word));
    matrix_.columnHalfWords = 2 * column_.size();
    matrix_.isPacked = held == nullptr;
    matrix_.data = held ? static_cast<const Word*>(held) : allocate();
    bool isBytes = matrix_.product == &kernels_.bytes;
    forEachColumn(matrix_.depth, /*filler=*/0, [&](size_t column) {
      measure(column);
      if (isBytes && kernels_.bytesSaturate) cutExcess(column);
      if (!held) scatter(column, isBytes ? matrix_.product->groupWords : 1);
    });
    matrix_.excessStarts.push_back(matrix_.excess.size());
    matrix_.excess.shrink_to_fit();
    engine_.budget.spend(matrix_.excess.size() * sizeof(Excess), "weights");
    return std::move(matrix_);
  }

  IntegerMatrix packNibbles() {
    constexpr uint8_t kTwoZeros = 0x88;
    column_.resize(matrix_.groups * kNibbleGroupWords);
    matrix_.columnHalfWords = 2 * column_.size() + matrix_.groups;
    matrix_.hasFloatSums = true;
    matrix_.data = allocate();
    forEachColumn(divideUp(matrix_.depth, 2), kTwoZeros, [&](size_t column) {
      // An odd row ends in half a byte that is no weight.
      if (matrix_.depth % 2 != 0) bytes()[matrix_.depth / 2] = (bytes()[matrix_.depth / 2] & 0x0F) | 0x80;
      kernels_.arrangeNibbles(column_.data(), column_.size());
      scatterGroups(column);
    });
    return std::move(matrix_);
  }

 private:
  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(column_.data()); }
  std::span<int8_t> steps() { return {reinterpret_cast<int8_t*>(column_.data()), column_.size() * sizeof(Word)}; }
  Word* panelOf(size_t column) const { return const_cast<Word*>(matrix_.panel(column / kernels_.panelWidth)); }
  size_t widthOf(size_t column) const { return matrix_.panels.widthOf(column / kernels_.panelWidth); }

  /// The columns that pad the last panel are zeros.
  Word* allocate() {
    const Panels& panels = matrix_.panels;
    uint64_t words = uint64_t{panels.paddedColumns()} * matrix_.columnHalfWords / 2;
    Word* memory = engine_.weightArena.allocate<Word>(words);
    std::fill(memory + panels.left(panels.count() - 1) * matrix_.columnHalfWords / 2, memory + words, 0);
    return memory;
  }

  /// Puts each column into `column_` for `take(column)`.
  void forEachColumn(size_t rowBytes, uint8_t filler, FunctionRef<void(size_t)> take) {
    const Panels& panels = matrix_.panels;
    panels.read(filter_.contents.value(), rowBytes, [&](size_t first, size_t count, const uint8_t* rows) {
      size_t end = std::min(panels.left(first + count), panels.columns);
      for (size_t column = panels.left(first); column < end; ++column, rows += rowBytes) {
        std::fill(std::copy_n(rows, rowBytes, bytes()), bytes() + steps().size(), filler);
        take(column);
      }
    });
  }

  void measure(size_t column) {
    int32_t sum = 0;
    uint32_t norm = 0;
    for (int weight : steps()) {
      sum += weight;
      norm += std::abs(weight);
    }
    matrix_.weightSums[column] = sum;
    matrix_.largestNorm = std::max<int64_t>(matrix_.largestNorm, norm);
  }

  void cutExcess(size_t column) {
    if (column % kernels_.panelWidth == 0) matrix_.excessStarts.push_back(matrix_.excess.size());
    std::span<int8_t> weights = steps();
    for (size_t k = 0; k < weights.size(); k += 2) {
      if (pairFits(weights, k)) continue;
      // The two have the same sign, so taking one out is enough.
      matrix_.excess.push_back(
          {static_cast<uint16_t>(k), static_cast<uint8_t>(column % kernels_.panelWidth), weights[k]});
      weights[k] = 0;
    }
  }

  /// Writes the column to its panel, with `together` words side by side.
  void scatter(size_t column, size_t together) {
    size_t width = widthOf(column);
    Word* target = panelOf(column) + column % kernels_.panelWidth * together;
    for (size_t i = 0; i < together; ++i) {
      for (size_t k = 0; k < column_.size(); k += together) target[k * width + i] = column_[k + i];
    }
  }

  void scatterGroups(size_t column) {
    size_t width = widthOf(column), place = column % kernels_.panelWidth;
    Word* target = panelOf(column);
    double weightSum = 0;
    for (size_t group = 0; group < matrix_.groups; ++group, target += width / 2) {
      // Each byte of this adds up eight nibbles.
      Word byteSums = 0;
      for (Word word : std::span(column_).subspan(group * kNibbleGroupWords, kNibbleGroupWords)) {
        byteSums += (word & 0x0F0F0F0F) + (word >> 4 & 0x0F0F0F0F);
        target[place] = word;
        target += width;
      }
      auto sums = std::bit_cast<std::array<uint8_t, sizeof(Word)>>(byteSums);
      int sum = std::accumulate(sums.begin(), sums.end(), -8 * int{kNibbleGroup});
      BFloat16 scale = groupScale(column, group);
      reinterpret_cast<BFloat16*>(target)[place] = scale;
      weightSum += static_cast<double>(static_cast<float>(scale)) * sum;
    }
    matrix_.weightSums[column] = std::bit_cast<int32_t>(static_cast<float>(weightSum));
  }

  /// Weights with a scale for each channel have that applied afterwards.
  BFloat16 groupScale(size_t column, size_t group) const {
    if (filter_.dtype != DataType::QBInt4) return BFloat16(1.0F);
    const QuantizationParams& q = filter_.quantization;
    uint64_t index = (uint64_t{column} * matrix_.depth + group * kNibbleGroup) / q.groupSize;
    return reinterpret_cast<const BFloat16*>(q.scales.data())[index];
  }

  Engine& engine_;
  const IntegerKernels& kernels_;
  const TensorInfo& filter_;
  IntegerMatrix matrix_{};
  std::vector<Word> column_;
};

}  // namespace

const IntegerMatrix& IntegerMatrix::of(Engine& engine, const TensorInfo& filter, Use use) {
  const IntegerKernels& kernels = engine.integers;
  const FileRange& contents = filter.contents.value();
  if (filter.dtype == DataType::QBInt4 || filter.dtype == DataType::QCInt4) {
    // Two layers may have the same steps and different scales.
    const QuantizationParams& q = filter.quantization;
    std::string form = format("nibbles {} {} {}", filter.sizes, q.groupSize, checksum(q.scales.bytes()));
    return engine.shared(contents, form, [&] { return ColumnPacker(engine, filter, kernels.nibbles).packNibbles(); });
  }
  return engine.shared(contents, format("bytes {} {}", filter.sizes, static_cast<int>(use)), [&] {
    auto depth = narrow<size_t>(filter.sizes.product() / filter.sizes[0]);
    // A language model's last layer often shares its weights with the embedding table, which is in memory already.
    bool mayShare = use != Use::Winograd && depth % sizeof(Word) == 0 && kernels.bytes.groupWords <= 1;
    const void* held = mayShare ? engine.heldConstants.find(contents, sizeof(Word)) : nullptr;
    bool takesBytes = kernels.bytes.multiply && use != Use::Shorts;
    if (takesBytes && kernels.bytesSaturate) takesBytes = use == Use::Steps && !held && excessIsRare(contents, depth);
    return ColumnPacker(engine, filter, takesBytes ? kernels.bytes : kernels.shorts).packBytes(held);
  });
}

}  // namespace ptec::cpu
