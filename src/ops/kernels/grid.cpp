// Sampling planes at the points of a grid.
#include <cmath>

#include "ops/grid_modes.h"
#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

Types inferGridSample(const Args& a) {
  const Type &input = a.self(), &grid = a.type("grid");
  static_cast<void>(GridModes(a));  // Refuses a mode that does not exist.
  checkFloat(input);
  check(input.rank() == 4 && grid.rank() == 4 && mayEqual(grid.size(3), 2) &&
            mayBeAtMost(1, input.size(2) * input.size(3)),
        "{} cannot be sampled at {}", input, grid);
  Sym batch = sameSize(input.size(0), grid.size(0), "the input's and the grid's batches");
  return {input.with({batch, input.size(1), grid.size(1), grid.size(2)})};
}

/// The elements along one dim that a sample reads. Those outside it count as zero and are left out.
template <class T>
struct Neighbours {
  [[gnu::always_inline]] Neighbours(T coordinate, int64_t size, const GridModes& modes) {
    T last = T(size - 1);
    T x = modes.alignsCorners ? (coordinate + 1) * (last / 2) : (coordinate + 1) * (T(size) / 2) - T(0.5);
    auto folded = [&](T position) {
      if (modes.padding == GridPadding::Reflection) {
        T span = std::max<T>(modes.alignsCorners ? last : T(size), 1);
        T low = modes.alignsCorners ? 0 : T(-0.5);
        position = span - std::abs(std::fmod(std::abs(position - low), 2 * span) - span) + low;
      }
      if (modes.padding == GridPadding::Zeros) return position;
      return position > 0 ? std::min(position, last) : T(0);
    };
    auto add = [&](T position, T weight) {
      isDefined &= !std::isnan(weight);
      if (position >= 0 && position <= last)
        taps[count++] = {std::min(static_cast<int64_t>(position), size - 1), weight};
    };

    if (modes.filter != GridFilter::Cubic) x = folded(x);
    T low = std::floor(x);
    if (modes.filter == GridFilter::Nearest) {
      add(std::nearbyint(x), 1);
    } else if (modes.filter == GridFilter::Linear) {
      add(low, 1 - (x - low));
      add(low + 1, x - low);
    } else {
      for (int i = -1; i <= 2; ++i) add(folded(low + T(i)), cubicWeight(std::abs(x - low - T(i))));
    }
  }

  static T cubicWeight(T d) {
    constexpr T kSlope = -0.75;
    return d <= 1 ? ((kSlope + 2) * d - (kSlope + 3)) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * kSlope;
  }

  std::span<const std::pair<int64_t, T>> all() const { return {taps.data(), count}; }

  std::array<std::pair<int64_t, T>, 4> taps;
  size_t count = 0;
  bool isDefined = true;
};

/// What some points read of a plane. It is worked out once, and then the planes are read one at a time.
template <class T>
class PointBatch {
 public:
  static constexpr int64_t kCapacity = 64;

  void locate(const T* grid, int64_t count, int64_t height, int64_t width, GridModes modes) {
    count_ = count;
    vectorized([=, this] {
      Tap* next = taps_.data();
      for (int64_t i = 0; i < count; ++i) {
        Neighbours<T> columns(grid[2 * i], width, modes);
        Neighbours<T> rows(grid[2 * i + 1], height, modes);
        for (auto [y, down] : rows.all()) {
          for (auto [x, across] : columns.all()) *next++ = {y * width + x, down * across};
        }
        points_[i] = {next, rows.isDefined && columns.isDefined ? 0 : std::numeric_limits<T>::quiet_NaN()};
      }
    });
  }

  void sample(const T* plane, T* out) const {
    const Tap* tap = taps_.data();
    for (const Point& point : std::span(points_).first(count_)) {
      T sum = point.start;
      for (; tap != point.end; ++tap) sum += plane[tap->offset] * tap->weight;
      *out++ = sum;
    }
  }

 private:
  struct Tap {
    int64_t offset;
    T weight;
  };
  struct Point {
    /// Its taps follow those of the point before it.
    const Tap* end;
    T start;
  };

  std::array<Tap, 16 * kCapacity> taps_;
  std::array<Point, kCapacity> points_;
  int64_t count_ = 0;
};

void gridSample(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    GridModes modes(k);
    const T* input = elements<T>(k, k.input());
    const T* grid = elements<T>(k, k["grid"]);
    int64_t channels = k.input().size(1), height = k.input().size(2), width = k.input().size(3);
    int64_t points = k.out().size(2) * k.out().size(3);
    k.forRanges(k.out().size(0) * points, 8 * channels, [&](int64_t begin, int64_t end) {
      PointBatch<T> batch;
      for (int64_t point = begin; point < end;) {
        int64_t count = std::min({PointBatch<T>::kCapacity, end - point, points - point % points});
        batch.locate(grid + 2 * point, count, height, width, modes);
        int64_t firstPlane = point / points * channels;
        for (int64_t plane = firstPlane; plane < firstPlane + channels; ++plane)
          batch.sample(input + plane * height * width, k.out().as<T>() + plane * points + point % points);
        point += count;
      }
    });
  });
}

constexpr OpDef kGrids[] = {
    {.schema = "aten::grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool "
               "align_corners) -> Tensor",
     .out = "grid_sampler_2d.out",
     .infer = inferGridSample,
     .kernel = gridSample},
};

}  // namespace

std::span<const OpDef> gridKernels() { return kGrids; }

}  // namespace ptec
