// 3 x 3 convolutions by Winograd's algorithm: tiles of the image are transformed, each point of the transform is one
// matrix product over the channels, and the results are transformed back. That takes up to four times fewer multiplies.
// It also mixes the rounding errors of a tile's pixels, so data on which that would show is convolved directly.
// The filter is transformed a piece at a time, in the cache. Keeping it transformed would take four times the memory.
#include "cpu/steps/product_step.h"
#include "cpu/steps/steps.h"
#include "cpu/steps/winograd_limits.h"
#include "cpu/winograd_tiles.h"

namespace ptec::cpu {
namespace {

class WinogradStep final : public Step {
 public:
  WinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue)
      : Step(epilogue.stepName("Winograd"), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        op_(op),
        epilogue_(epilogue),
        direct_(engine, graph, op, epilogue),
        filter_(direct_.weights),
        bias_(engine.biasOf(graph, op, filter_.columns)),
        channels_(narrow<size_t>(op.groupInputs)) {}

  uint64_t prepare(Tensors tensors) override {
    uint64_t directBytes = direct_.prepare(tensors);  // It checks the epilogue too.
    // A block's transforms should fit the cache, but each block transforms the filter again.
    constexpr size_t kBlockFloats = 96 << 10, kFewestTiles = 64;
    tiles_ = WinogradTiles(op_, tensors[op_.output()].sizes);
    size_t perTile = kWinogradPoints * (channels_ + filter_.columns);
    size_t fittingTiles = std::max(kBlockFloats * engine_.threads / perTile, kFewestTiles);
    blockTiles_ = divideUp(tiles_.count(), divideUp(tiles_.count(), fittingTiles));
    peaks_.resize(narrow<size_t>(tensors[inputs[0]].sizes.product(0, 3)));
    uint64_t floats = kWinogradPoints * (uint64_t{inputStride()} + resultStride()) + engine_.threads * threadFloats();
    return std::max(sizeof(float) * floats, directBytes);
  }

  void run(Tensors tensors, void* scratch) override {
    const Tensor& image = tensors[inputs[0]];
    engine_.parallelParts(peaks_.size(), channels_, [&](size_t first, size_t count) {
      engine_.kernels.findPeaks(image.as<float>() + first * channels_, count, channels_, channels_, &peaks_[first]);
    });
    for (size_t first = 0; first < tiles_.count(); first += blockTiles_) {
      convolveTiles(tensors, first, std::min(blockTiles_, tiles_.count() - first), static_cast<float*>(scratch));
    }
    redoUnsuitableRows(tensors, scratch);
  }

 private:
  /// How many input channels of the filter are transformed at once.
  static constexpr size_t kPieceChannels = 128;

  size_t inputStride() const { return pointStride(blockTiles_ * engine_.padded(channels_)); }
  size_t resultStride() const { return pointStride(blockTiles_ * engine_.padded(filter_.columns)); }
  size_t filterStride() const { return pointStride(kPieceChannels * engine_.kernels.panelWidth); }
  size_t tapStride() const { return pointStride(filter_.bufferFloats(kPieceChannels)); }
  /// Room for a row of the filter's points, and for nine taps that have been widened.
  size_t threadFloats() const { return kWinogradSide * filterStride() + 9 * tapStride(); }

  void convolveTiles(Tensors tensors, size_t first, size_t count, float* scratch) const {
    const WinogradKernels& transforms = engine_.kernels.winograd;
    const Tensor& image = tensors[inputs[0]];
    Epilogue epilogue = epilogue_.bind(tensors, bias_, filter_.scales);
    float* pixels = scratch;
    float* products = pixels + kWinogradPoints * inputStride();
    float* buffers = products + kWinogradPoints * resultStride();
    engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
      auto [offset, patch] = tiles_.inputPatch(image.sizes, first + i);
      transforms.transformInput(image.as<float>() + offset, patch, pixels + i * engine_.padded(channels_), inputStride());
    });
    // Each part of a panel widens the taps again, so panels are cut up only if the threads need that.
    size_t panels = filter_.panels().count();
    size_t parts = panels % engine_.threads == 0 || panels > 4 * engine_.threads ? 1 : kWinogradSide;
    engine_.parallel(panels * parts, [&](size_t task, size_t thread) {
      size_t rows = kWinogradSide / parts;
      multiplyPanel(task / parts, task % parts * rows, rows, pixels, count, products, buffers + thread * threadFloats());
    });
    engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
      auto [offset, patch] = tiles_.resultPatch(first + i, filter_.columns);
      transforms.transformResult(products + i * engine_.padded(filter_.columns), resultStride(),
                                 tensors[outputs[0]].as<float>() + offset, patch,
                                 offsetBy(epilogue, offset, /*channel=*/0));
    });
  }

  /// Makes one panel of the products of `count` tiles, at the points in `rows` rows from `firstRow` on.
  void multiplyPanel(size_t panel, size_t firstRow, size_t rows, const float* pixels, size_t count, float* products,
                     float* buffer) const {
    const VectorKernels& kernels = engine_.kernels;
    Panels panels = filter_.panels();
    for (size_t top = 0; top < channels_; top += kPieceChannels) {
      size_t height = std::min(kPieceChannels, channels_ - top);
      size_t floats = height * panels.widthOf(panel);
      std::array<const float*, 9> taps;
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        float* wide = buffer + kWinogradSide * filterStride() + tap * tapStride();
        taps[tap] = filter_.piece(panel, tap * channels_ + top, height, wide);
      }
      for (size_t row = firstRow; row < firstRow + rows; ++row) {
        kernels.winograd.transformFilter(row, taps[0], taps[1] - taps[0], floats, buffer, filterStride());
        for (size_t x = 0; x < kWinogradSide; ++x) {
          size_t point = row * kWinogradSide + x;
          kernels.multiply({.a = pixels + point * inputStride() + top,
                            .aStride = engine_.padded(channels_),
                            .panel = buffer + x * filterStride(),
 .panelStride = panels.widthOf(panel),
                            .rows = count,
                            .depth = height,
                            .columns = panels.widthOf(panel),
                            .c = products + point * resultStride() + panels.left(panel),
                            .cStride = panels.paddedColumns(),
                            .accumulates = top > 0,
                            .upcoming = upcomingTaps(panel, top + height, point)});
        }
      }
    }
  }

  /// A different part of the next piece of the filter for each point to prefetch.
  const float* upcomingTaps(size_t panel, size_t top, size_t point) const {
    if (top == channels_) {
      ++panel;
      top = 0;
    }
    size_t parts = weightsPerWord(filter_.type), width = engine_.kernels.panelWidth;
    size_t tap = point % 9, share = point / 9 * kPieceChannels / 4;
    return filter_.data + (panel * filter_.words() + (tap * channels_ + top + share) / parts) * width;
  }

  /// Convolves directly each row of tiles that has one that does not suit Winograd's algorithm.
  void redoUnsuitableRows(Tensors tensors, void* scratch) const {
    const Dims& image = tensors[inputs[0]].sizes;
    Dims peaks{image[0], image[1], image[2], 1};
    auto suitsRow = [&](size_t row) {
      for (size_t tile = row * tiles_.across; tile < (row + 1) * tiles_.across; ++tile) {
        auto [offset, patch] = tiles_.inputPatch(peaks, tile);
        if (!patchSuitsWinograd(&peaks_[offset], patch)) return false;
      }
      return true;
    };
    for (size_t row = 0; row < tiles_.rows; ++row) {
      // Neighbouring rows are redone together.
      size_t first = row;
      while (row < tiles_.rows && !suitsRow(row)) ++row;
      if (row > first) direct_.runRows(tensors, scratch, tiles_.firstPixel(first), tiles_.firstPixel(row));
    }
  }

  Engine& engine_;
  Operation op_;
  EpilogueMatch epilogue_;
  /// The slow path.
  ProductStep direct_;
  const PackedMatrix& filter_;
  const float* bias_;
  size_t channels_;
  WinogradTiles tiles_;
  size_t blockTiles_ = 0;
  /// The largest magnitude in each pixel of the image.
  std::vector<float> peaks_;
};

}  // namespace

StepPtr makeWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  const TensorInfo& filter = graph.tensors[op.inputs[1]];
  // Each tap must start a word.
  if (epilogue.isGated || filter.dtype != DataType::F32 || (filter.narrow && op.groupInputs % 2 != 0)) return nullptr;
  if (!gainsFromWinograd(graph, op, /*directCost=*/1) || !filterSuitsWinograd(filter)) return nullptr;
  return std::make_unique<WinogradStep>(engine, graph, op, epilogue);
}

}  // namespace ptec::cpu
