// 3 x 3 convolutions by Winograd's algorithm: tiles of the image are transformed, each point of the transform is one
// matrix product over the channels, and the results are transformed back. That takes up to four times fewer multiplies.
// It also mixes the rounding errors of a tile's pixels, so data on which that would show is convolved directly.
#include "cpu/steps/product_step.h"
#include "cpu/steps/steps.h"
#include "cpu/steps/winograd_limits.h"
#include "cpu/winograd_filter.h"
#include "cpu/winograd_tiles.h"

namespace ptec::cpu {
namespace {

class WinogradStep final : public Step {
 public:
  /// `direct` need not have its data yet.
  WinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue, size_t tile,
               std::unique_ptr<WinogradFilter> filter, const PackedMatrix& direct)
      : Step(epilogue.stepName("Winograd"), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        transforms_(tile == 2 ? engine.kernels.winograd2 : engine.kernels.winograd4),
        op_(op),
        epilogue_(epilogue),
        tile_(tile),
        points_((tile + 2) * (tile + 2)),
        channels_(narrow<size_t>(op.groupInputs)),
        columns_(direct.columns),
        filter_(std::move(filter)),
        bias_(engine.biasOf(graph, op, columns_)),
        direct_(engine, graph, op, epilogue, direct) {}

  uint64_t prepare(Tensors tensors) override {
    uint64_t directBytes = direct_.prepare(tensors);  // It checks the epilogue too.
    // A block's transforms should fit the cache, but each block reads all the weights.
    constexpr size_t kBlockFloats = 96 << 10, kFewestTiles = 56;
    tiles_ = WinogradTiles(op_, tensors[op_.output()].sizes, tile_);
    size_t fittingTiles = std::max(kBlockFloats * engine_.threads / points_ / (channels_ + columns_), kFewestTiles);
    blockTiles_ = divideUp(tiles_.count(), divideUp(tiles_.count(), fittingTiles));
    peaks_.resize(narrow<size_t>(tensors[inputs[0]].sizes.product(0, 3)));
    uint64_t floats = points_ * (uint64_t{inputStride()} + resultStride()) + filter_->scratchFloats();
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
  size_t inputStride() const { return pointStride(blockTiles_ * engine_.padded(channels_)); }
  size_t resultStride() const { return pointStride(blockTiles_ * engine_.padded(columns_)); }

  void convolveTiles(Tensors tensors, size_t first, size_t count, float* scratch) const {
    const Tensor& image = tensors[inputs[0]];
    Epilogue epilogue = epilogue_.bind(tensors, bias_, direct_.weights.scales);
    float* pixels = scratch;
    float* products = pixels + points_ * inputStride();
    engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
      auto [offset, patch] = tiles_.inputPatch(image.sizes, first + i);
      transforms_.transformInput(image.as<float>() + offset, patch, pixels + i * engine_.padded(channels_),
                                 inputStride());
    });
    filter_->multiply({count, pixels, inputStride(), products, resultStride()}, products + points_ * resultStride());
    engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
      auto [offset, patch] = tiles_.resultPatch(first + i, columns_);
      transforms_.transformResult(products + i * engine_.padded(columns_), resultStride(),
                                  tensors[outputs[0]].as<float>() + offset, patch,
                                  offsetBy(epilogue, offset, /*channel=*/0));
    });
  }

  /// Convolves directly each row of tiles that has one that does not suit Winograd's algorithm.
  void redoUnsuitableRows(Tensors tensors, void* scratch) {
    const Dims& image = tensors[inputs[0]].sizes;
    Dims peaks{image[0], image[1], image[2], 1};
    auto suitsRow = [&](size_t row) {
      for (size_t tile = row * tiles_.across; tile < (row + 1) * tiles_.across; ++tile) {
        auto [offset, patch] = tiles_.inputPatch(peaks, tile);
        if (!patchSuitsWinograd(&peaks_[offset], patch, tile_)) return false;
      }
      return true;
    };
    for (size_t row = 0; row < tiles_.rows; ++row) {
      // Neighbouring rows are redone together.
      size_t first = row;
      while (row < tiles_.rows && !suitsRow(row)) ++row;
      if (row == first) continue;
      direct_.weights.data = filter_->taps();
      direct_.runRows(tensors, scratch, tiles_.firstPixel(first), tiles_.firstPixel(row));
    }
  }

  Engine& engine_;
  const WinogradKernels& transforms_;
  Operation op_;
  EpilogueMatch epilogue_;
  /// The side of a tile of the result, and how many points its transform has.
  size_t tile_, points_;
  size_t channels_, columns_;
  std::unique_ptr<WinogradFilter> filter_;
  const float* bias_;
  /// The slow path.
  ProductStep direct_;
  WinogradTiles tiles_;
  size_t blockTiles_ = 0;
  /// The largest magnitude in each pixel of the image.
  std::vector<float> peaks_;
};

}  // namespace

StepPtr makeWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  if (epilogue.isGated || !suitsWinograd(op)) return nullptr;
  const TensorInfo& filter = graph.tensors[op.inputs[1]];
  const Dims& result = graph.tensors[op.output()].sizes;
  if (filter.narrow) {
    // Each tap must start a word.
    bool gains = op.groupInputs % 2 == 0 && gainsWithNarrowFilter(op, result, /*directCost=*/1);
    if (!gains || !filterSuitsWinograd(filter)) return nullptr;
    PackedMatrix direct = packFilter(engine, graph, op);
    return std::make_unique<WinogradStep>(engine, graph, op, epilogue, kWinogradTile,
                                          WinogradFilter::ofHalves(engine, direct), direct);
  }
  // With few tiles, reading the larger weights outweighs the products.
  constexpr size_t kFewestTiles = 9;
  auto hasEnough = [&](size_t tile) { return WinogradTiles(op, result, tile).count() >= kFewestTiles; };
  if (std::min(result[1], result[2]) < 2 || !hasEnough(2) || !filterSuitsWinograd(filter)) return nullptr;
  size_t tile = hasEnough(4) ? 4 : 2;
  PackedMatrix direct{&engine.kernels, narrow<size_t>(9 * op.groupInputs), narrow<size_t>(op.groupOutputs)};
  return std::make_unique<WinogradStep>(engine, graph, op, epilogue, tile,
                                        WinogradFilter::ofFloats(engine, filter, tile), direct);
}

}  // namespace ptec::cpu
