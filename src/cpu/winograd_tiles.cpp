#include "cpu/winograd_tiles.h"

namespace ptec::cpu {

WinogradTiles::WinogradTiles(const Operation& op, const Dims& result, size_t side)
    : across(divideUp(result[2], side)),
      result_(result),
      side_(side),
      down_(divideUp(result[1], side)),
      up_(op.rows.padBefore),
      left_(op.columns.padBefore) {
  rows = result[0] * down_;
}

size_t WinogradTiles::firstPixel(size_t row) const {
  return (row / down_ * result_[1] + row % down_ * side_) * result_[2];
}

WinogradTiles::PlacedPatch WinogradTiles::resultPatch(size_t tile, size_t channels) const {
  Dims image{result_[0], result_[1], result_[2], static_cast<int64_t>(channels)};
  return locate(image, tile, /*up=*/0, /*left=*/0, side_);
}

/// A square of `image` whose corner is that of a tile of the result, moved up and left.
WinogradTiles::PlacedPatch WinogradTiles::locate(const Dims& image, size_t tile, int64_t up, int64_t left,
                                                 size_t side) const {
  int64_t height = image[1], width = image[2], channels = image[3];
  int64_t y = static_cast<int64_t>(tile / across % down_ * side_) - up;
  int64_t x = static_cast<int64_t>(tile % across * side_) - left;
  int64_t top = static_cast<int64_t>(imageOf(tile)) * height + std::max<int64_t>(y, 0);
  auto inside = [&](int64_t position) {
    return static_cast<size_t>(std::clamp<int64_t>(position, 0, static_cast<int64_t>(side)));
  };
  return {.offset = static_cast<size_t>((top * width + std::max<int64_t>(x, 0)) * channels),
          .patch = {.top = inside(-y),
                    .bottom = inside(height - y),
                    .left = inside(-x),
                    .right = inside(width - x),
                    .rowStride = static_cast<size_t>(width * channels),
                    .channels = static_cast<size_t>(channels)}};
}

bool suitsWinograd(const Operation& op) {
  constexpr int64_t kFewestChannels = 16;
  auto suits = [](const Window& w) {
    return w.kernel == 3 && w.stride == 1 && w.dilation == 1 && w.padBefore + w.padAfter <= 2;
  };
  if (op.kind != OpKind::Convolution || op.groups != 1 || !suits(op.rows) || !suits(op.columns)) return false;
  return std::min(op.groupInputs, op.groupOutputs) >= kFewestChannels;
}

bool gainsWithNarrowFilter(const Operation& op, const Dims& result, float directCost) {
  // In multiplications for each pair of channels. The pixels are transformed once for each of their channels.
  constexpr float kFewestTiles = 4, kFilterCost = 110, kPixelsCost = 16;
  auto tiles = static_cast<float>(WinogradTiles(op, result, kWinogradTile).count());
  auto channels = static_cast<float>(std::min(op.groupInputs, op.groupOutputs));
  float cost = kFilterCost + tiles * kWinogradPoints * (1 + kPixelsCost / channels);
  return tiles >= kFewestTiles && cost < directCost * 9 * static_cast<float>(result.product(0, 3));
}

}  // namespace ptec::cpu
