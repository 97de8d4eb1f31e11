// 3 x 3 convolutions by Winograd's algorithm: tiles of the image are transformed, each point of the transform is one
// matrix product over the channels, and the results are transformed back. That takes up to four times fewer multiplies.
// It also mixes the rounding errors of a tile's pixels, so data on which that would show is convolved directly.
#include "cpu/steps/product_step.h"
#include "cpu/steps/steps.h"
#include "cpu/steps/winograd_limits.h"
#include "support/checked.h"

namespace ptec::cpu {
namespace {

size_t tileCount(const Dims& image, size_t tile) {
  return image[0] * divideUp(image[1], tile) * divideUp(image[2], tile);
}

class WinogradStep final : public Step {
 public:
  WinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue, size_t tile,
               const float* taps)
      : Step(epilogue.stepName("Winograd"), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
        engine_(engine),
        transforms_(tile == 2 ? engine.kernels.winograd2 : engine.kernels.winograd4),
        op_(op),
        epilogue_(epilogue),
        tile_(tile),
        points_((tile + 2) * (tile + 2)),
        weights_{&engine.kernels, narrow<size_t>(op.groupInputs), narrow<size_t>(op.groupOutputs)},
        bias_(engine.biasOf(graph, op, weights_.columns)),
        direct_(engine, op, epilogue, {&engine.kernels, 9 * weights_.depth, weights_.columns}, bias_) {
    const TensorInfo& filter = graph.tensors[op.inputs[1]];
    auto fill = [&](float* packed) { transformFilter(taps, packed); };
    weights_.data = engine.packed(filter, format("winograd {}", tile), points_ * pointStride(weights_.size()), fill);
  }

  uint64_t prepare(Tensors tensors) override {
    uint64_t directBytes = direct_.prepare(tensors);  // It checks the epilogue too.
    // A block's transforms should fit the cache, but each block reads all the weights.
    constexpr size_t kBlockFloats = 96 << 10, kFewestTiles = 56;
    size_t perTile = points_ * (weights_.depth + weights_.columns);
    tiles_ = tileCount(tensors[op_.output()].sizes, tile_);
    size_t fittingTiles = std::max(kBlockFloats * engine_.threads / perTile, kFewestTiles);
    size_t blocks = divideUp(tiles_, fittingTiles);
    blockTiles_ = divideUp(tiles_, blocks);
    peaks_.resize(narrow<size_t>(tensors[inputs[0]].sizes.product(0, 3)));
    return std::max(sizeof(float) * points_ * (uint64_t{inputStride()} + resultStride()), directBytes);
  }

  void run(Tensors tensors, void* scratch) override {
    const Tensor& image = tensors[inputs[0]];
    size_t channels = weights_.depth;
    engine_.parallelParts(peaks_.size(), channels, [&](size_t first, size_t count) {
      engine_.kernels.findPeaks(image.as<float>() + first * channels, count, channels, channels, &peaks_[first]);
    });
    convolveTiles(tensors, scratch);
    redoUnsuitableRows(tensors, scratch);
  }

 private:
  /// A patch, and where in its image its first pixel is.
  struct PlacedPatch {
    size_t offset;
    Patch patch;
  };

  void convolveTiles(Tensors tensors, void* scratch) const {
    const Tensor& image = tensors[inputs[0]];
    Tensor result{DType::F32, tensors[op_.output()].sizes, tensors[outputs[0]].data};
    Epilogue epilogue = epilogue_.bind(tensors, bias_);
    auto* transformed = static_cast<float*>(scratch);
    float* products = transformed + points_ * inputStride();
    size_t inChannels = engine_.padded(weights_.depth), outChannels = engine_.padded(weights_.columns);
    for (size_t first = 0; first < tiles_; first += blockTiles_) {
      size_t count = std::min(blockTiles_, tiles_ - first);
      engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
        auto [offset, patch] = inputPatch(image.sizes, result.sizes, first + i);
        transforms_.transformInput(image.as<float>() + offset, patch, transformed + i * inChannels, inputStride());
      });
      engine_.parallel(points_, [&](size_t point, size_t /*thread*/) {
        PackedMatrix weights = weights_;
        weights.data += point * pointStride(weights_.size());
        weights.multiply({.a = transformed + point * inputStride(),
                          .aStride = inChannels,
                          .count = count,
                          .c = products + point * resultStride(),
                          .cStride = outChannels});
      });
      engine_.parallel(count, [&](size_t i, size_t /*thread*/) {
        auto [offset, patch] = resultPatch(result.sizes, first + i);
        transforms_.transformResult(products + i * outChannels, resultStride(), result.as<float>() + offset, patch,
                                    offsetBy(epilogue, offset, /*channel=*/0));
      });
    }
  }

  /// Convolves directly each row of tiles that has one that does not suit Winograd's algorithm.
  void redoUnsuitableRows(Tensors tensors, void* scratch) {
    const Dims &image = tensors[inputs[0]].sizes, &result = tensors[op_.output()].sizes;
    Dims peaks{image[0], image[1], image[2], 1};
    size_t height = result[1], width = result[2];
    size_t across = divideUp(width, tile_), down = divideUp(height, tile_);
    auto suitsRow = [&](size_t row) {
      for (size_t tile = row * across; tile < (row + 1) * across; ++tile) {
        auto [offset, patch] = inputPatch(peaks, result, tile);
        if (!patchSuitsWinograd(&peaks_[offset], patch, tile_)) return false;
      }
      return true;
    };
    auto firstPixel = [&](size_t row) { return (row / down * height + row % down * tile_) * width; };
    size_t rows = tiles_ / across;
    for (size_t row = 0; row < rows; ++row) {
      // Neighbouring rows are redone together.
      size_t first = row;
      while (row < rows && !suitsRow(row)) ++row;
      if (row == first) continue;
      if (!direct_.weights.data) recoverFilter();
      direct_.runRows(tensors, scratch, firstPixel(first), firstPixel(row));
    }
  }

  /// Most programs never need the plain filter, so it is not kept.
  void recoverFilter() {
    size_t depth = weights_.depth, panelWidth = engine_.kernels.panelWidth;
    float* taps = engine_.weightArena.allocateFloats(direct_.weights.size());
    engine_.parallel(weights_.panelCount(), [&](size_t panel, size_t /*thread*/) {
      size_t left = panel * panelWidth;
      size_t columns = std::min(panelWidth, weights_.columns - left);
      transforms_.recoverFilter(weights_.data + left * depth, pointStride(weights_.size()), taps + left * 9 * depth,
                                depth * engine_.padded(columns));
    });
    direct_.weights.data = taps;
  }

  /// An odd number of cache lines, so that the points of one transform do not compete for the same cache set.
  static uint64_t pointStride(uint64_t floats) { return alignUp(floats, 32) + 16; }
  size_t inputStride() const { return pointStride(blockTiles_ * engine_.padded(weights_.depth)); }
  size_t resultStride() const { return pointStride(blockTiles_ * engine_.padded(weights_.columns)); }

  void transformFilter(const float* filter, float* packed) const {
    const VectorKernels& kernels = engine_.kernels;
    size_t depth = weights_.depth;
    size_t threadFloats = 9 * depth * kernels.panelWidth;
    Buffer taps(byteCount(DType::F32, {int64_t(engine_.threads), int64_t(threadFloats)}));
    engine_.parallel(weights_.panelCount(), [&](size_t panel, size_t thread) {
      size_t left = panel * kernels.panelWidth;
      size_t columns = std::min(kernels.panelWidth, weights_.columns - left);
      float* own = reinterpret_cast<float*>(taps.data()) + thread * threadFloats;
      kernels.pack(filter + left * 9 * depth, /*depthStride=*/1, /*columnStride=*/9 * depth, 9 * depth, columns, own);
      transforms_.transformFilter(own, depth * engine_.padded(columns), packed + left * depth,
                                  pointStride(weights_.size()));
    });
  }

  /// The pixels of `image` that a tile of the result is computed from.
  PlacedPatch inputPatch(const Dims& image, const Dims& result, size_t tile) const {
    return locate(image, result, tile, op_.rows.padBefore, op_.columns.padBefore, /*side=*/tile_ + 2);
  }
  PlacedPatch resultPatch(const Dims& result, size_t tile) const {
    return locate(result, result, tile, /*up=*/0, /*left=*/0, /*side=*/tile_);
  }

  /// A square of `image` whose corner is that of a tile of the result, moved up and left.
  PlacedPatch locate(const Dims& image, const Dims& result, size_t tile, int64_t up, int64_t left, int64_t side) const {
    int64_t height = image[1], width = image[2], channels = image[3];
    size_t across = divideUp(result[2], tile_), down = divideUp(result[1], tile_);
    auto picture = static_cast<int64_t>(tile / across / down);
    int64_t y = static_cast<int64_t>(tile / across % down * tile_) - up;
    int64_t x = static_cast<int64_t>(tile % across * tile_) - left;
    int64_t firstPixel = (picture * height + std::max<int64_t>(y, 0)) * width + std::max<int64_t>(x, 0);
    auto inside = [&](int64_t position) { return static_cast<size_t>(std::clamp<int64_t>(position, 0, side)); };
    return {.offset = static_cast<size_t>(firstPixel * channels),
            .patch = {.top = inside(-y),
                      .bottom = inside(height - y),
                      .left = inside(-x),
                      .right = inside(width - x),
                      .rowStride = static_cast<size_t>(width * channels),
                      .channels = static_cast<size_t>(channels)}};
  }

  Engine& engine_;
  const WinogradKernels& transforms_;
  Operation op_;
  EpilogueMatch epilogue_;
  /// The side of a tile of the result, and how many points its transform has.
  size_t tile_, points_;
  /// Each point has a matrix of weights. This is the first.
  PackedMatrix weights_;
  const float* bias_;
  /// The slow path.
  ProductStep direct_;
  size_t tiles_ = 0, blockTiles_ = 0;
  /// The largest magnitude in each pixel of the image.
  std::vector<float> peaks_;
};

}  // namespace

StepPtr makeWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  // With few channels the transforms outweigh the products, and with few tiles so does reading the larger weights.
  constexpr int64_t kFewestChannels = 16;
  constexpr size_t kFewestTiles = 9;
  auto suits = [](const Window& w) {
    return w.kernel == 3 && w.stride == 1 && w.dilation == 1 && w.padBefore + w.padAfter <= 2;
  };
  if (op.kind != OpKind::Convolution || op.groups != 1 || !suits(op.rows) || !suits(op.columns)) return nullptr;
  const Dims& result = graph.tensors[op.output()].sizes;
  if (std::min(op.groupInputs, op.groupOutputs) < kFewestChannels || std::min(result[1], result[2]) < 2) return nullptr;
  size_t tile = tileCount(result, 4) >= kFewestTiles ? 4 : 2;
  if (tileCount(result, tile) < kFewestTiles) return nullptr;
  ConstantFloats filter(graph.tensors[op.inputs[1]]);
  if (!filterSuitsWinograd(filter.data(), op.groupOutputs, op.groupInputs)) return nullptr;
  return std::make_unique<WinogradStep>(engine, graph, op, epilogue, tile, filter.data());
}

}  // namespace ptec::cpu
