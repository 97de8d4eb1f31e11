#include "cpu/winograd_filter.h"

#include "cpu/winograd_tiles.h"

namespace ptec::cpu {
namespace {

class StoredFilter final : public WinogradFilter {
 public:
  StoredFilter(Engine& engine, const TensorInfo& filter, size_t tile)
      : engine_(engine),
        transforms_(tile == 2 ? engine.kernels.winograd2 : engine.kernels.winograd4),
        side_(tile + 2),
        first_{&engine.kernels, narrow<size_t>(filter.sizes[3]), narrow<size_t>(filter.sizes[0])},
        stride_(narrow<size_t>(pointStride(first_.size()))) {
    const FileRange& contents = filter.contents.value();
    first_.data =
        engine.shared(contents, format("winograd {} {}", tile, filter.sizes), [&] { return transform(contents); });
  }

  void multiply(const Tiles& tiles, float* /*scratch*/) const override {
    engine_.parallel(side_ * side_, [&](size_t point, size_t /*thread*/) {
      PackedMatrix weights = first_;
      weights.data += point * stride_;
      weights.multiply({.a = tiles.pixels + point * tiles.pixelStride,
                        .aStride = engine_.padded(first_.depth),
                        .count = tiles.count,
                        .c = tiles.products + point * tiles.productStride,
                        .cStride = engine_.padded(first_.columns)});
    });
  }

  /// Most programs never need them, so they are not kept.
  const float* taps() override {
    if (taps_) return taps_;
    Panels panels = first_.panels();
    taps_ = engine_.weightArena.allocate<float>(9 * first_.size());
    engine_.parallel(panels.count(), [&](size_t panel, size_t /*thread*/) {
      size_t start = panels.left(panel) * first_.depth;
      transforms_.recoverFilter(first_.data + start, stride_, taps_ + 9 * start, first_.depth * panels.widthOf(panel));
    });
    return taps_;
  }

 private:
  const float* transform(const FileRange& filter) const {
    Panels panels = first_.panels();
    size_t depth = first_.depth, threadFloats = 9 * depth * panels.width;
    auto* points = engine_.weightArena.allocate<float>(uint64_t{side_ * side_} * stride_);
    Buffer buffers(checkedMul<uint64_t>(threadFloats, engine_.threads * sizeof(float)));
    panels.read(filter, 9 * depth * sizeof(float), [&](size_t first, size_t count, const uint8_t* rows) {
      engine_.parallel(count, [&](size_t i, size_t thread) {
        size_t panel = first + i, floats = depth * panels.widthOf(panel);
        float* taps = reinterpret_cast<float*>(buffers.data()) + thread * threadFloats;
        engine_.kernels.pack(reinterpret_cast<const float*>(rows) + i * threadFloats, /*depthStride=*/1,
                             /*columnStride=*/9 * depth, 9 * depth, panels.columnsOf(panel), taps);
        for (size_t row = 0; row < side_; ++row) {
          float* target = points + row * side_ * stride_ + panels.left(panel) * depth;
          transforms_.transformFilter(row, taps, floats, floats, target, stride_);
        }
      });
    });
    return points;
  }

  Engine& engine_;
  const WinogradKernels& transforms_;
  size_t side_;
  /// The weights of the first point. Each of the others is `stride_` further on.
  PackedMatrix first_;
  size_t stride_;
  float* taps_ = nullptr;
};

class NarrowFilter final : public WinogradFilter {
 public:
  NarrowFilter(Engine& engine, const PackedMatrix& filter)
      : engine_(engine),
        filter_(filter),
        panels_(filter.panels()),
        channels_(filter.depth / 9),
        pointStride_(pointStride(kPieceChannels * panels_.width)),
        tapStride_(pointStride(filter.bufferFloats(kPieceChannels))) {}

  size_t scratchFloats() const override { return engine_.threads * threadFloats(); }

  void multiply(const Tiles& tiles, float* scratch) const override {
    // Each part of a panel widens the taps again, so panels are cut up only if the threads need that.
    size_t count = panels_.count();
    size_t parts = count % engine_.threads == 0 || count > 4 * engine_.threads ? 1 : kWinogradSide;
    size_t rows = kWinogradSide / parts;
    engine_.parallel(count * parts, [&](size_t task, size_t thread) {
      for (size_t top = 0; top < channels_; top += kPieceChannels) {
        multiplyPiece(tiles, task / parts, top, task % parts * rows, rows, scratch + thread * threadFloats());
      }
    });
  }

  const float* taps() override { return filter_.data; }

 private:
  /// How many input channels are transformed at once.
  static constexpr size_t kPieceChannels = 64;

  /// Room for nine widened taps, and for a row of points.
  size_t threadFloats() const { return 9 * tapStride_ + kWinogradSide * pointStride_; }

  /// Adds the products of the channels from `top` on, at the points in `rows` rows from `firstRow` on.
  void multiplyPiece(const Tiles& tiles, size_t panel, size_t top, size_t firstRow, size_t rows, float* taps) const {
    size_t height = std::min(kPieceChannels, channels_ - top), width = panels_.widthOf(panel);
    for (size_t tap = 0; tap < 9; ++tap) filter_.piece(panel, tap * channels_ + top, height, taps + tap * tapStride_);
    float* points = taps + 9 * tapStride_;
    // Each product prefetches a part of the next piece.
    size_t next = top + height < channels_ ? panel * filter_.depth + top + height : (panel + 1) * filter_.depth;
    PanelProduct product{.aStride = engine_.padded(channels_),
                         .panelStride = width,
                         .rows = tiles.count,
                         .depth = height,
                         .columns = width,
                         .cStride = panels_.paddedColumns(),
                         .accumulates = top > 0};
    for (size_t row = firstRow; row < firstRow + rows; ++row) {
      engine_.kernels.winograd4.transformFilter(row, taps, tapStride_, height * width, points, pointStride_);
      for (size_t x = 0; x < kWinogradSide; ++x) {
        size_t point = row * kWinogradSide + x;
        product.a = tiles.pixels + point * tiles.pixelStride + top;
        product.panel = points + x * pointStride_;
        product.c = tiles.products + point * tiles.productStride + panels_.left(panel);
        product.upcoming = filter_.data + (next + point / 4 * channels_) / 2 * panels_.width;
        engine_.kernels.multiply(product);
      }
    }
  }

  Engine& engine_;
  PackedMatrix filter_;
  Panels panels_;
  size_t channels_, pointStride_, tapStride_;
};

}  // namespace

std::unique_ptr<WinogradFilter> WinogradFilter::ofFloats(Engine& engine, const TensorInfo& filter, size_t tile) {
  return std::make_unique<StoredFilter>(engine, filter, tile);
}

std::unique_ptr<WinogradFilter> WinogradFilter::ofHalves(Engine& engine, const PackedMatrix& filter) {
  return std::make_unique<NarrowFilter>(engine, filter);
}

}  // namespace ptec::cpu
