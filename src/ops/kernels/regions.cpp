// torchvision's pools over regions of interest. Coordinates are rounded in the same steps as there, since that decides
// which pixels a bin reads.
#include <cfloat>
#include <cmath>

#include "ops/kernels/families.h"
#include "ops/region_pool.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

Types inferRegionPool(const Args& a) {
  const Type &input = a.self(), &regions = a.type("rois");
  RegionPool pool(a);
  auto [down, across] = pool.bins;
  checkFloat(input);
  check(input.rank() == 4 && mayBeAtMost(1, input.size(2) * input.size(3)), "{} is not a batch of images", input);
  check(regions.rank() == 2 && mayEqual(regions.size(1), 5) && regions.dtype == input.dtype,
        "the regions must be {}[n, 5], not {}", input.dtype, regions);
  check(mayBeAtMost(1, down) && mayBeAtMost(1, across), "a region cannot have {} x {} bins", down, across);
  Sym channelSets = pool.isPositionSensitive ? down * across : 1;
  check(mayEqual(input.size(1) % channelSets, 0), "{} channels cannot be shared out among {} bins", input.size(1),
        channelSets);
  Types types{input.with({regions.size(0), input.size(1) / channelSets, down, across})};
  if (a.op().resultCount == 2) types.push_back(types[0].with(DType::I32));
  return types;
}

/// The tensors of one call. `axis` is 0 for the rows and 1 for the columns.
template <class T>
class Regions {
 public:
  explicit Regions(const Kernel& k)
      : pool(k),
        count(k.out().size(0)),
        channels(k.out().size(1)),
        bins{k.out().size(2), k.out().size(3)},
        sizes{k.input().size(2), k.input().size(3)},
        inputChannels_(k.input().size(1)),
        input_(elements<T>(k, k.input())),
        rows_(elements<T>(k, k["rois"])),
        scale_(static_cast<T>(k.number("spatial_scale"))) {
    int64_t images = k.input().size(0);
    for (int64_t region = 0; region < count; ++region) {
      double image = std::trunc(rows_[5 * region]);
      require(image >= 0 && image < static_cast<double>(images), Code::Execution,
              "region {} is in image {}, but the batch has {}", region, image, images);
    }
  }

  T start(int64_t region, int axis) const { return rows_[5 * region + RegionPool::startColumn(axis)] * scale_; }
  T end(int64_t region, int axis) const { return rows_[5 * region + RegionPool::endColumn(axis)] * scale_; }

  int64_t binCount() const { return bins[0] * bins[1]; }
  int64_t outputOffset(int64_t region, int64_t channel, int64_t bin) const {
    return (region * channels + channel) * binCount() + bin;
  }
  /// The plane from which one element of the result is pooled.
  const T* plane(int64_t region, int64_t channel, int64_t bin) const {
    auto image = static_cast<int64_t>(rows_[5 * region]);
    int64_t source = pool.isPositionSensitive ? channel * binCount() + bin : channel;
    return input_ + (image * inputChannels_ + source) * sizes[0] * sizes[1];
  }

  RegionPool pool;
  int64_t count, channels;
  std::array<int64_t, 2> bins, sizes;

 private:
  int64_t inputChannels_;
  const T *input_, *rows_;
  T scale_;
};

/// The second result of a position-sensitive pool is the channel that each element was read from.
void writeSourceChannels(const Kernel& k) {
  int64_t channels = k.input().size(1);
  auto* out = k.out(1).as<int32_t>();
  for (int64_t i = 0; i < k.out(1).numel(); ++i) out[i] = static_cast<int32_t>(i % channels);
}

/// Where `roi_align` samples the bins of a region along one axis.
template <class T>
class BinSamples {
 public:
  struct Sample {
    int64_t low, high;
    T lowWeight, highWeight;
  };

  BinSamples(const Kernel& k, const Regions<T>& regions, int axis)
      : regions_(regions), axis_(axis), ratio_(k.integer("sampling_ratio")) {
    for (int64_t region = 0; region < regions.count; ++region) {
      measure(region);
      capacity_ = std::max(capacity_, perBin_);
    }
    samples_ = k.scratch<Sample>((Sym(capacity_) * regions.bins[axis]).fixed());
    insideCounts_ = k.scratch<size_t>(regions.bins[axis]);
  }

  void moveTo(int64_t region) {
    measure(region);
    int64_t size = regions_.sizes[axis_];
    for (int64_t bin = 0; bin < regions_.bins[axis_]; ++bin) {
      insideCounts_[bin] = 0;
      for (int64_t i = 0; i < perBin_; ++i) {
        T position = start_ + T(bin) * binSize_ + (T(i) + T(0.5)) * binSize_ / T(perBin_);
        if (position >= -1 && position <= T(size))
          samples_[bin * capacity_ + insideCounts_[bin]++] = sampleAt(position, size);
      }
    }
  }

  /// Negative for a region that ends before it starts, which has no samples.
  int64_t perBin() const { return perBin_; }
  /// Leaves out the samples that are more than a pixel outside the image.
  std::span<const Sample> inside(int64_t bin) const { return {samples_ + bin * capacity_, insideCounts_[bin]}; }

 private:
  void measure(int64_t region) {
    T shift = regions_.pool.isAligned ? 0.5 : 0;
    start_ = regions_.start(region, axis_) - shift;
    T length = regions_.end(region, axis_) - shift - start_;
    if (!regions_.pool.isAligned) length = std::max<T>(length, 1);
    binSize_ = length / T(regions_.bins[axis_]);
    T perBin = ratio_ > 0 ? T(ratio_) : std::ceil(binSize_);
    require(std::abs(perBin) <= RegionPool::kMaxSamples, Code::Execution,
            "region {} needs {} samples along each bin, but the limit is {}", region, perBin, RegionPool::kMaxSamples);
    perBin_ = static_cast<int64_t>(perBin);
  }

  static Sample sampleAt(T position, int64_t size) {
    position = std::clamp<T>(position, 0, T(size - 1));
    int64_t low = std::min(static_cast<int64_t>(position), size - 1);
    T share = position - T(low);
    return {low, std::min(low + 1, size - 1), 1 - share, share};
  }

  const Regions<T>& regions_;
  int axis_;
  int64_t ratio_, capacity_ = 0, perBin_ = 0;
  T start_ = 0, binSize_ = 0;
  Sample* samples_;
  size_t* insideCounts_;
};

template <class T, class Samples>
T sumOfSamples(const T* plane, int64_t width, Samples rows, Samples columns) {
  T sum = 0;
  for (const auto& row : rows) {
    const T *above = plane + row.low * width, *below = plane + row.high * width;
    for (const auto& column : columns) {
      auto across = [&](const T* line) {
        return line[column.low] * column.lowWeight + line[column.high] * column.highWeight;
      };
      sum += across(above) * row.lowWeight + across(below) * row.highWeight;
    }
  }
  return sum;
}

template <class T>
void alignRegions(const Kernel& k) {
  Regions<T> regions(k);
  BinSamples<T> rows(k, regions, 0), columns(k, regions, 1);
  bool isPlain = !regions.pool.isPositionSensitive;
  T* out = k.out().as<T>();
  for (int64_t region = 0; region < regions.count; ++region) {
    rows.moveTo(region);
    columns.moveTo(region);
    int64_t samples = rows.perBin() * columns.perBin();
    auto divisor = T(isPlain ? std::max<int64_t>(samples, 1) : samples);
    if (rows.perBin() < 0) samples = 0;
    k.forRanges(regions.channels, 8 * regions.binCount() * std::max<int64_t>(samples, 1),
                [&](int64_t begin, int64_t end) {
                  for (int64_t channel = begin; channel < end; ++channel) {
                    for (int64_t y = 0, bin = 0; y < regions.bins[0]; ++y) {
                      for (int64_t x = 0; x < regions.bins[1]; ++x, ++bin) {
                        const T* plane = regions.plane(region, channel, bin);
                        T sum = sumOfSamples(plane, regions.sizes[1], rows.inside(y), columns.inside(x));
                        // torchvision reads the first pixel for a sample outside, and its weight of 0 lets a NaN
                        // through.
                        bool hasOutside = std::ssize(rows.inside(y)) * std::ssize(columns.inside(x)) < samples;
                        if (isPlain && hasOutside) sum += 0 * plane[0];
                        out[regions.outputOffset(region, channel, bin)] = sum / divisor;
                      }
                    }
                  }
                });
  }
}

void roiAlign(Kernel& k) {
  if (k.out().numel() == 0) return;
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) { alignRegions<T>(k); });
  if (RegionPool(k).isPositionSensitive) writeSourceChannels(k);
}

/// The whole pixels that one bin of `roi_pool` covers along one axis.
struct BinPixels {
  template <class T>
  BinPixels(const Regions<T>& regions, int64_t region, int axis, int64_t bin) {
    // The plain pool includes the region's last pixel. The position-sensitive one omits that, and the image's too.
    int64_t omitted = regions.pool.isPositionSensitive ? 1 : 0;
    auto start = static_cast<int64_t>(std::round(regions.start(region, axis)));
    auto last = static_cast<int64_t>(std::round(regions.end(region, axis))) - omitted;
    T binSize = T(std::max<int64_t>(last + 1 - start, 1)) / T(regions.bins[axis]);
    auto inside = [&](T offset) {
      return std::clamp<int64_t>(start + static_cast<int64_t>(offset), 0, regions.sizes[axis] - omitted);
    };
    first = inside(std::floor(T(bin) * binSize));
    end = inside(std::ceil(T(bin + 1) * binSize));
  }

  int64_t count() const { return end - first; }

  int64_t first, end;
};

/// The first of the largest pixels, and its place. As in torchvision, NaN and -inf never count as the largest.
template <class T>
std::pair<T, int32_t> largestInBin(const T* plane, int64_t width, BinPixels rows, BinPixels columns) {
  T largest = rows.count() * columns.count() > 0 ? -FLT_MAX : 0;
  int64_t place = -1;
  for (int64_t y = rows.first; y < rows.end; ++y) {
    for (int64_t i = y * width + columns.first; i < y * width + columns.end; ++i) {
      place = plane[i] > largest ? i : place;
      largest = plane[i] > largest ? plane[i] : largest;
    }
  }
  return {largest, static_cast<int32_t>(place)};
}

template <class T>
T meanInBin(const T* plane, int64_t width, BinPixels rows, BinPixels columns) {
  T sum = 0;
  for (int64_t y = rows.first; y < rows.end; ++y) {
    for (int64_t x = columns.first; x < columns.end; ++x) sum += plane[y * width + x];
  }
  return sum / T(std::max<int64_t>(rows.count() * columns.count(), 1));
}

template <class T>
void checkCoordinates(const Regions<T>& regions) {
  for (int64_t region = 0; region < regions.count; ++region) {
    for (T coordinate :
         {regions.start(region, 0), regions.start(region, 1), regions.end(region, 0), regions.end(region, 1)})
      require(std::abs(coordinate) <= RegionPool::kMaxCoordinate, Code::Execution,
              "region {} has the coordinate {}, which is no pixel's", region, coordinate);
  }
}

template <class T>
void poolRegions(const Kernel& k) {
  Regions<T> regions(k);
  checkCoordinates(regions);
  T* out = k.out().as<T>();
  auto* places = k.out(1).as<int32_t>();
  k.forRanges(regions.count * regions.binCount(), 16 * regions.channels, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      int64_t region = i / regions.binCount(), bin = i % regions.binCount();
      BinPixels rows(regions, region, 0, bin / regions.bins[1]);
      BinPixels columns(regions, region, 1, bin % regions.bins[1]);
      for (int64_t channel = 0; channel < regions.channels; ++channel) {
        const T* plane = regions.plane(region, channel, bin);
        int64_t offset = regions.outputOffset(region, channel, bin);
        if (regions.pool.isPositionSensitive) {
          out[offset] = meanInBin(plane, regions.sizes[1], rows, columns);
        } else {
          std::tie(out[offset], places[offset]) = largestInBin(plane, regions.sizes[1], rows, columns);
        }
      }
    }
  });
}

void roiPool(Kernel& k) {
  if (k.out().numel() == 0) return;
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) { poolRegions<T>(k); });
  if (RegionPool(k).isPositionSensitive) writeSourceChannels(k);
}

#define PTEC_REGIONS "(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width"

constexpr OpDef kRegions[] = {
    {.schema = "torchvision::roi_align" PTEC_REGIONS ", int sampling_ratio, bool aligned) -> Tensor",
     .out = "torchvision::roi_align.out",
     .infer = inferRegionPool,
     .kernel = roiAlign},
    {.schema = "torchvision::ps_roi_align" PTEC_REGIONS ", int sampling_ratio) -> (Tensor, Tensor)",
     .out = "torchvision::ps_roi_align.out",
     .infer = inferRegionPool,
     .kernel = roiAlign},
    {.schema = "torchvision::roi_pool" PTEC_REGIONS ") -> (Tensor, Tensor)",
     .out = "torchvision::roi_pool.out",
     .infer = inferRegionPool,
     .kernel = roiPool},
    {.schema = "torchvision::ps_roi_pool" PTEC_REGIONS ") -> (Tensor, Tensor)",
     .out = "torchvision::ps_roi_pool.out",
     .infer = inferRegionPool,
     .kernel = roiPool},
};

}  // namespace

std::span<const OpDef> regionKernels() { return kRegions; }

}  // namespace ptec
