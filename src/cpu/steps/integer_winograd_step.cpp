// 3 x 3 convolutions of int8 images by Winograd's algorithm. Unlike its float32 form it gives the very sums of the
// direct convolution, so it needs no slow path.
#include "cpu/steps/integer_steps.h"
#include "cpu/winograd_tiles.h"

namespace ptec::cpu {
namespace {

class IntegerWinogradStep final : public Step {
 public:
  IntegerWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue,
                      const IntegerMatrix& filter)
      : Step(epilogue.stepName("Winograd"), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        kernels_(engine.integers.winograd),
        op_(op),
        epilogue_(epilogue),
        filter_(filter),
        results_(engine, graph, op, epilogue, filter.weightSums.data(), /*shift=*/0),
        tapWords_(narrow<size_t>(op.groupInputs) / sizeof(Word)),
        tileWords_(roundUp(2 * tapWords_, filter.panels.lanes)),
        width_(filter.panels.paddedColumns()) {}

  uint64_t prepare(Tensors tensors) override {
    // A band's transforms should fit the cache, but each band transforms the filter again.
    constexpr size_t kBandWords = 80 << 10, kFewestTiles = 56;
    epilogue_.checkSizes(tensors, op_.output());
    tiles_ = WinogradTiles(op_, tensors[op_.output()].sizes, kWinogradTile);
    size_t fittingTiles =
        std::max(kBandWords * engine_.threads / kWinogradPoints / (tileWords_ + width_), kFewestTiles);
    bandRows_ = divideUp(tiles_.rows, divideUp(tiles_.rows, divideUp(fittingTiles, tiles_.across)));
    uint64_t transforms = kWinogradPoints * (uint64_t{inputStride()} + resultStride());
    return sizeof(Word) * (transforms + engine_.threads * uint64_t{threadWords()});
  }

  void run(Tensors tensors, void* scratch) override {
    for (size_t row = 0; row < tiles_.rows; row += bandRows_) {
      convolveBand(tensors, row, std::min(bandRows_, tiles_.rows - row), static_cast<Word*>(scratch));
    }
  }

 private:
  /// How many words of each tap are transformed at once.
  static constexpr size_t kPieceWords = 32;

  size_t inputStride() const { return pointStride(bandRows_ * tiles_.across * tileWords_); }
  size_t resultStride() const { return pointStride(bandRows_ * tiles_.across * width_); }
  size_t filterStride() const { return pointStride(2 * kPieceWords * filter_.panels.width); }
  /// Room for a row of the filter's points, or for the sums of a row of tiles.
  size_t threadWords() const {
    return std::max(kWinogradSide * filterStride(), kWinogradTile * kWinogradTile * tiles_.across * width_);
  }

  /// Makes `rows` rows of tiles from `firstRow` on.
  void convolveBand(Tensors tensors, size_t firstRow, size_t rows, Word* scratch) const {
    const Tensor& image = tensors[inputs[0]];
    size_t first = firstRow * tiles_.across, count = rows * tiles_.across;
    Word* pixels = scratch;
    auto* products = reinterpret_cast<int32_t*>(pixels + kWinogradPoints * inputStride());
    auto bufferOf = [&](size_t thread) { return products + kWinogradPoints * resultStride() + thread * threadWords(); };
    engine_.parallel(rows, [&](size_t row, size_t /*thread*/) {
      int32_t padding = results_.paddingOf(tensors, tiles_.imageOf(first + row * tiles_.across));
      for (size_t i = row * tiles_.across; i < (row + 1) * tiles_.across; ++i) {
        auto [offset, patch] = tiles_.inputPatch(image.sizes, first + i);
        kernels_.transformInput(image.as<int8_t>() + offset, patch, padding, pixels + i * tileWords_, inputStride());
      }
    });
    engine_.parallel(filter_.panels.count() * kWinogradSide, [&](size_t task, size_t thread) {
      auto* buffer = reinterpret_cast<Word*>(bufferOf(thread));
      multiplyPanel(task / kWinogradSide, task % kWinogradSide, pixels, count, products, buffer);
    });
    engine_.parallel(rows, [&](size_t row, size_t thread) {
      storeRow(tensors, firstRow + row, products + row * tiles_.across * width_, bufferOf(thread));
    });
  }

  /// Makes one panel of the products of `count` tiles, at one row of points.
  void multiplyPanel(size_t panel, size_t row, const Word* pixels, size_t count, int32_t* products,
                     Word* buffer) const {
    const Panels& panels = filter_.panels;
    size_t width = panels.widthOf(panel);
    for (size_t top = 0; top < tapWords_; top += kPieceWords) {
      size_t words = std::min(kPieceWords, tapWords_ - top);
      kernels_.transformFilter(row, filter_.panel(panel) + top * width, tapWords_ * width, words, width, buffer,
                               filterStride());
      for (size_t x = 0; x < kWinogradSide; ++x) {
        size_t point = row * kWinogradSide + x;
        int32_t* sums = products + point * resultStride() + panels.left(panel);
        kernels_.multiply({.a = pixels + point * inputStride() + 2 * top,
                           .aStride = tileWords_,
                           .panel = buffer + x * filterStride(),
                           .rows = count,
                           .words = 2 * words,
                           .columns = width,
                           .initial = top > 0 ? sums : nullptr,
                           .initialStride = width_,
                           .sums = sums,
                           .sumStride = width_,
                           .upcoming = filter_.panel(panel + 1) + (point * tapWords_ + top) / 4 * width,
                           .upcomingWords = words / 4 * width});
      }
    }
  }

  void storeRow(Tensors tensors, size_t row, const int32_t* products, int32_t* sums) const {
    size_t top = tiles_.firstPixel(row);
    for (size_t i = 0; i < tiles_.across; ++i) {
      auto [offset, patch] = tiles_.resultPatch(row * tiles_.across + i, width_);
      kernels_.transformResult(products + i * width_, resultStride(), sums + (offset - top * width_), patch);
    }
    SumBlock block{sums, width_, tiles_.firstPixel(row + 1) - top, filter_.panels.columns};
    results_.store(tensors, results_.inputScales(tensors), block, top, /*left=*/0);
  }

  Engine& engine_;
  const IntegerWinogradKernels& kernels_;
  Operation op_;
  EpilogueMatch epilogue_;
  const IntegerMatrix& filter_;
  IntegerResults results_;
  /// The words of one tap in a column of the filter, of one point of a tile's pixels, and of one of its products.
  size_t tapWords_, tileWords_, width_;
  WinogradTiles tiles_;
  size_t bandRows_ = 0;
};

}  // namespace

bool gainsFromIntegerWinograd(const Engine& engine, const Subgraph& graph, const Operation& op) {
  const IntegerKernels& kernels = engine.integers;
  // The algorithm multiplies int16s, where a direct convolution may multiply bytes. Each tap must start a word.
  float directCost = 1;
  if (kernels.bytes.multiply) directCost = kernels.bytesSaturate ? 0.75F : 0.5F;
  return kernels.shortsBeatFloats && suitsWinograd(op) && op.groupInputs % sizeof(Word) == 0 &&
         gainsWithNarrowFilter(op, graph.tensors[op.output()].sizes, directCost);
}

StepPtr makeIntegerWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op,
                                const EpilogueMatch& epilogue, const IntegerMatrix& filter) {
  constexpr int64_t kLargestSum = (1 << 25) - 1, kLargestStep = -INT8_MIN;
  if (filter.largestNorm * kLargestStep > kLargestSum) return nullptr;
  return std::make_unique<IntegerWinogradStep>(engine, graph, op, epilogue, filter);
}

}  // namespace ptec::cpu
