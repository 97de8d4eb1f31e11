// The stock forms of torchvision's pools over regions of interest. Each is a loop over the samples or pixels of a bin,
// for all bins of all regions at once, so it needs a few times the memory of its result.
//
// Values along the rows have the shape [regions, bins, 1], and those along the columns [regions, 1, bins]. What is read
// from the images is [regions, bins, bins, channels].
#include <cfloat>

#include "compiler/decompose/layers.h"
#include "compiler/ir/loop.h"
#include "ops/region_pool.h"

namespace ptec {
namespace {

/// One place in the grid of samples or pixels that each bin has. The grids differ, so it does not exist in all.
struct GridCell {
  Val row, column, exists;
};

Vals loopOverGrids(Val rows, Val columns, const Vals& initial, FunctionRef<Vals(LoopBody&, const GridCell&)> step) {
  Val counts = maximum(rows, 0) * maximum(columns, 0);
  Val width = maximum(columns, 1);
  return loopUpTo(counts, initial, [&](LoopBody& body, Val index) {
    Val row = index.op("div.Tensor_mode", body(width), "trunc");
    return step(body, {row, index - row * body(width), index < body(counts)});
  });
}

/// The tensors of one call. `axis` is 0 for the rows and 1 for the columns.
class RegionTensors {
 public:
  explicit RegionTensors(const Call& c) : pool(c), c_(c), resultShape_(c.op().infer(c)[0].shape) {
    Val x = c.input();
    Val images = column(0).op("trunc");
    c.b.assertTrue((images >= 0) & (images < x.size(0)), "each region is in an image of the batch");
    Shape sets = pool.isPositionSensitive ? Shape{pool.bins[0], pool.bins[1]} : Shape{1, 1};
    Sym setCount = product(sets), area = size(0) * size(1), channels = resultShape_[1];
    pixels_ = x.view({x.size(0), channels, setCount * area}).transpose(1, 2).flatten(0, 1);
    planeStarts_ = (images.to(DType::I64) * setCount + c.b.arange(setCount).view(sets)) * area;
  }

  Sym size(int axis) const { return c_.self().size(2 + axis); }
  Val start(int axis) const { return column(RegionPool::startColumn(axis)) * c_["spatial_scale"]; }
  Val end(int axis) const { return column(RegionPool::endColumn(axis)) * c_["spatial_scale"]; }
  Val binIndices(int axis) const { return alongDim(c_.b.arange(pool.bins[axis], c_.self().dtype), 1 + axis, 3); }
  /// The divisor is not one number, because the stock kernel would multiply by its reciprocal.
  Val binSize(int axis, Val length) const { return length / filledLike(binIndices(axis), pool.bins[axis]); }

  Val filled(const Arg& value, DType dtype) const {
    return c_.b.full({resultShape_[0], pool.bins[0], pool.bins[1], resultShape_[1]}, value, dtype);
  }
  /// The pixel at one place in its plane for each bin.
  Val read(LoopBody& body, Val places) const { return take(body(pixels_), 0, body(planeStarts_) + places); }

  static Val channelsFirst(Val x) { return x.movedim(3, 1); }
  /// A position-sensitive pool also gives the channel that each element was read from.
  Vals results(Val pooled) const {
    if (!pool.isPositionSensitive) return channelsFirst(pooled);
    Val sources = c_.b.arange(c_.self().size(1), DType::I32).view(withSize(resultShape_, 0, 1));
    return {channelsFirst(pooled), sources.expand(resultShape_)};
  }

  RegionPool pool;

 private:
  Val column(int index) const { return c_["rois"].select(1, index).view({resultShape_[0], 1, 1}); }

  const Call& c_;
  Shape resultShape_;
  /// The images as [pixels, channels], and the first of those pixels for each region or bin.
  Val pixels_, planeStarts_;
};

/// Where `roi_align` samples the bins along one axis.
class AlignedAxis {
 public:
  struct Tap {
    Val index, weight;
  };
  struct Sample {
    std::array<Tap, 2> taps;
    Val isInside;
  };

  AlignedAxis(const Call& c, const RegionTensors& regions, int axis) : size_(regions.size(axis)) {
    double shift = regions.pool.isAligned ? 0.5 : 0;
    Val start = regions.start(axis) - shift;
    Val length = regions.end(axis) - shift - start;
    binSize_ = regions.binSize(axis, regions.pool.isAligned ? length : length.op("clamp", 1));
    binStarts_ = start + regions.binIndices(axis) * binSize_;
    Val samples = c.integer("sampling_ratio") > 0 ? filledLike(binSize_, c.sym("sampling_ratio")) : binSize_.op("ceil");
    c.b.assertTrue(samples.op("abs") <= RegionPool::kMaxSamples,
                   format("a region needs at most {} samples along each bin", RegionPool::kMaxSamples));
    perBin = samples.to(DType::I64);
  }

  Sample sample(LoopBody& body, Val index) const {
    Val position = body(binStarts_) + (index.to(binSize_.dtype()) + 0.5) * body(binSize_) / body(perBin);
    Val isInside = (position >= -1) & (position <= size_);
    position = where(isInside, position, 0).op("clamp", 0, size_ - 1);
    Val low = position.to(DType::I64);
    Val share = position - low;
    return {{Tap{low, 1 - share}, Tap{minimum(low + 1, size_ - 1), share}}, isInside};
  }

  /// Negative for a region that ends before it starts, which has no samples.
  Val perBin;

 private:
  Sym size_;
  Val binSize_, binStarts_;
};

Vals alignInLoop(Call& c) {
  RegionTensors regions(c);
  AlignedAxis rows(c, regions, 0), columns(c, regions, 1);
  bool isPlain = !regions.pool.isPositionSensitive;
  auto addSample = [&](LoopBody& body, const GridCell& cell) -> Vals {
    AlignedAxis::Sample y = rows.sample(body, cell.row), x = columns.sample(body, cell.column);
    Val isInside = y.isInside & x.isInside;
    Val sum = body.carried[0];
    // torchvision reads the first pixel for a sample outside, and its weight of 0 lets a NaN through.
    for (auto [row, down] : y.taps) {
      for (auto [column, across] : x.taps) {
        Val pixels = regions.read(body, where(isInside, row * regions.size(1) + column, 0));
        sum = sum + pixels * where(isInside, down * across, 0).unsqueeze(3);
      }
    }
    Val counts = isPlain ? cell.exists : cell.exists & isInside;
    return where(counts.unsqueeze(3), sum, body.carried[0]);
  };
  Val sums = loopOverGrids(rows.perBin, columns.perBin, regions.filled(0, c.self().dtype), addSample)[0];
  Val samples = (rows.perBin * columns.perBin).unsqueeze(3);
  return regions.results(sums / (isPlain ? maximum(samples, 1) : samples));
}

/// Rounds halves away from zero.
Val nearestPixel(Val coordinate) {
  coordinate.builder().assertTrue(coordinate.op("abs") <= RegionPool::kMaxCoordinate,
                                  "a region's coordinates are those of pixels");
  Val whole = coordinate.op("trunc");
  return whole.to(DType::I64) + (2 * (coordinate - whole)).to(DType::I64);
}

/// The whole pixels that the bins of `roi_pool` cover along one axis.
struct PooledAxis {
  PooledAxis(const RegionTensors& regions, int axis) {
    // The plain pool includes the region's last pixel. The position-sensitive one omits that, and the image's too.
    int64_t omitted = regions.pool.isPositionSensitive ? 1 : 0;
    Val start = nearestPixel(regions.start(axis));
    Val last = nearestPixel(regions.end(axis)) - omitted;
    Val binSize = regions.binSize(axis, maximum(last + 1 - start, 1));
    auto inside = [&](Val offset) {
      return (start + offset.to(DType::I64)).op("clamp", 0, regions.size(axis) - omitted);
    };
    first = inside((regions.binIndices(axis) * binSize).op("floor"));
    count = inside(((regions.binIndices(axis) + 1) * binSize).op("ceil")) - first;
  }

  Val first, count;
};

class PooledBins {
 public:
  explicit PooledBins(const RegionTensors& regions) : regions_(regions), rows_(regions, 0), columns_(regions, 1) {}

  Val areas() const { return (rows_.count * columns_.count).unsqueeze(3); }

  /// Gives `step` one pixel of each bin and its place in its plane. A bin that has no pixels left gets the place -1.
  Vals loop(const Vals& initial, FunctionRef<Vals(const Vals& carried, Val pixels, Val places)> step) const {
    return loopOverGrids(rows_.count, columns_.count, initial, [&](LoopBody& body, const GridCell& cell) {
      Val places = (body(rows_.first) + cell.row) * regions_.size(1) + body(columns_.first) + cell.column;
      places = where(cell.exists, places, -1);
      return step(body.carried, regions_.read(body, maximum(places, 0)), places.unsqueeze(3));
    });
  }

 private:
  const RegionTensors& regions_;
  PooledAxis rows_, columns_;
};

/// As in torchvision, NaN and -inf never count as the largest.
Vals largestInLoop(Call& c) {
  RegionTensors regions(c);
  PooledBins bins(regions);
  Vals initial{regions.filled(-FLT_MAX, c.self().dtype), regions.filled(-1, DType::I32)};
  Vals largest = bins.loop(initial, [](const Vals& best, Val pixels, Val places) -> Vals {
    Val isLarger = (pixels > best[0]) & (places >= 0);
    return {where(isLarger, pixels, best[0]), where(isLarger, places.to(DType::I32), best[1])};
  });
  return {RegionTensors::channelsFirst(where(bins.areas() > 0, largest[0], 0)),
          RegionTensors::channelsFirst(largest[1])};
}

Vals meanInLoop(Call& c) {
  RegionTensors regions(c);
  PooledBins bins(regions);
  Vals sums = bins.loop(regions.filled(0, c.self().dtype), [](const Vals& sum, Val pixels, Val places) -> Vals {
    return sum[0] + where(places >= 0, pixels, 0);
  });
  return regions.results(sums[0] / maximum(bins.areas(), 1));
}

constexpr OpDef kRegionPools[] = {
    {.schema = "torchvision::roi_align", .traits = HasStockForm, .decompose = alignInLoop},
    {.schema = "torchvision::ps_roi_align", .traits = HasStockForm, .decompose = alignInLoop},
    {.schema = "torchvision::roi_pool", .traits = HasStockForm, .decompose = largestInLoop},
    {.schema = "torchvision::ps_roi_pool", .traits = HasStockForm, .decompose = meanInLoop},
};

}  // namespace

std::span<const OpDef> regionOps() { return kRegionPools; }

}  // namespace ptec
