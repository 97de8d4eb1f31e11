#include "cpu/winograd_tiles.h"

namespace ptec::cpu {

WinogradTiles::WinogradTiles(const Operation& op, const Dims& result)
    : across(divideUp(result[2], kWinogradTile)),
      result_(result),
      down_(divideUp(result[1], kWinogradTile)),
      up_(op.rows.padBefore),
      left_(op.columns.padBefore) {
  rows = result[0] * down_;
}

size_t WinogradTiles::firstPixel(size_t row) const {
  return (row / down_ * result_[1] + row % down_ * kWinogradTile) * result_[2];
}

WinogradTiles::PlacedPatch WinogradTiles::resultPatch(size_t tile, size_t channels) const {
  Dims image{result_[0], result_[1], result_[2], static_cast<int64_t>(channels)};
  return locate(image, tile, /*up=*/0, /*left=*/0, kWinogradTile);
}

/// A square of `image` whose corner is that of a tile of the result, moved up and left.
WinogradTiles::PlacedPatch WinogradTiles::locate(const Dims& image, size_t tile, int64_t up, int64_t left,
                                                 int64_t side) const {
  int64_t height = image[1], width = image[2], channels = image[3];
  int64_t y = static_cast<int64_t>(tile / across % down_ * kWinogradTile) - up;
  int64_t x = static_cast<int64_t>(tile % across * kWinogradTile) - left;
  int64_t top = static_cast<int64_t>(imageOf(tile)) * height + std::max<int64_t>(y, 0);
  auto inside = [&](int64_t position) { return static_cast<size_t>(std::clamp<int64_t>(position, 0, side)); };
  return {.offset = static_cast<size_t>((top * width + std::max<int64_t>(x, 0)) * channels),
          .patch = {.top = inside(-y),
                    .bottom = inside(height - y),
                    .left = inside(-x),
                    .right = inside(width - x),
                    .rowStride = static_cast<size_t>(width * channels),
                    .channels = static_cast<size_t>(channels)}};
}

bool gainsFromWinograd(const Subgraph& graph, const Operation& op, float directCost) {
  auto suits = [](const Window& w) {
    return w.kernel == 3 && w.stride == 1 && w.dilation == 1 && w.padBefore + w.padAfter <= 2;
  };
  if (op.kind != OpKind::Convolution || op.groups != 1 || !suits(op.rows) || !suits(op.columns)) return false;
  constexpr int64_t kFewestChannels = 16, kFewestTiles = 4;
  const Dims& result = graph.tensors[op.output()].sizes;
  auto tiles = static_cast<float>(WinogradTiles(op, result).count());
  auto channels = static_cast<float>(std::min(op.groupInputs, op.groupOutputs));
  if (channels < kFewestChannels || tiles < kFewestTiles) return false;
  // In multiplications for each pair of channels. The filter is transformed at each call, and the pixels once for each
  // of their channels.
  constexpr float kFilterCost = 90, kPixelsCost = 16;
  float cost = kFilterCost + tiles * kWinogradPoints * (1 + kPixelsCost / channels);
  return cost < directCost * 9 * static_cast<float>(result.product(0, 3));
}

}  // namespace ptec::cpu
