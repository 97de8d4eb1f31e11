// Resizing. Nearest and linear resizing go to the 2-D kernels when the sizes alone tell where to sample.
// The rest work one dim at a time, with tables of positions and weights that fold when the sizes are fixed.
#include <cmath>

#include "compiler/decompose/layers.h"
#include "compiler/decompose/resample.h"
#include "ops/scaled_size.h"

namespace ptec {
namespace {

enum class Filter : uint8_t { Nearest, NearestExact, Linear, Cubic, SmoothLinear, SmoothCubic, SmoothLanczos };

/// How one dim is resized.
struct Stretch {
  Sym from, to;
  /// Set only if it samples at other places than `to / from` would.
  std::optional<double> factor;
  /// With `factor`: whether PyTorch disregards it for these sizes.
  Val ignoresFactor;
};

Stretch stretchBy(const Sym& size, double factor) { return {size, scaledSize(size, factor), factor}; }

bool followsFromSizes(const Stretch& stretch) {
  if (stretch.from.isConstant() && stretch.to.isConstant()) {
    return static_cast<double>(stretch.from.fixed()) * *stretch.factor == static_cast<double>(stretch.to.fixed());
  }
  constexpr int64_t kUnit = 1024;
  double units = *stretch.factor * kUnit;
  return units == std::floor(units) && stretch.from * static_cast<int64_t>(units) == stretch.to * kUnit;
}

bool alignsCorners(const Call& c) { return c.has("align_corners") && c.flag("align_corners"); }

bool isBlendOfBytes(const Call& c, Filter filter) { return c.self().dtype == DType::U8 && filter >= Filter::Linear; }

std::vector<Stretch> stretchesOf(const Call& c, int count) {
  constexpr std::string_view kFactorNames[] = {"scales_d", "scales_h", "scales_w"};
  checkRank(c.self(), count + 2, "a resized tensor");
  size_t given =
      c.has("output_size") ? c.syms("output_size").size() : c.arg("scale_factors").as<std::vector<double>>().size();
  check(std::cmp_equal(given, count), "resizing {} dims needs as many sizes or factors, not {}", count, given);
  std::vector<Stretch> stretches;
  for (int d = 0; d < count; ++d) {
    Sym size = c.self().size(2 + d);
    std::string_view name = count == 1 ? "scales" : kFactorNames[3 - count + d];
    Stretch stretch = c.has("output_size") ? Stretch{size, c.syms("output_size")[d], {}}
                                           : stretchBy(size, c.arg("scale_factors").as<std::vector<double>>()[d]);
    if (c.has(name) && c.number(name) > 0) stretch.factor = c.number(name);
    if (stretch.factor && (alignsCorners(c) || followsFromSizes(stretch))) stretch.factor.reset();
    check(mayBeAtMost(1, stretch.from) && mayBeAtMost(1, stretch.to), "a dim of size {} cannot be resized to {}",
          stretch.from, stretch.to);
    stretches.push_back(stretch);
  }
  return stretches;
}

/// Resizes one dim. Coordinates are rounded in the same steps as PyTorch's, as that decides which element is nearest.
class Resampler {
 public:
  Resampler(const Call& c, Filter filter, Stretch stretch)
      : b_(c.b),
        filter_(filter),
        stretch_(std::move(stretch)),
        alignsCorners_(alignsCorners(c)),
        real_(c.self().dtype == DType::F64 || isBlendOfBytes(c, filter) ? DType::F64 : DType::F32) {}

  Val apply(Val x, int dim) const {
    if (stretch_.from == stretch_.to && !stretch_.factor) return x;
    if (filter_ == Filter::Nearest) return take(x, dim, inside(outputs() * step()));
    if (filter_ == Filter::NearestExact) return take(x, dim, inside((outputs() + 0.5) * step()));
    if (filter_ >= Filter::SmoothLinear) return resample(x, dim, smoothRuns());
    if (x.dtype() == DType::U8) return resample(x, dim, byteRuns());
    Val source = sources();
    Val positions = source.op("floor") + neighbours();
    return blend(x, dim, positions, weightAt((positions - source).op("abs")));
  }

 private:
  Val real(const Arg& value) const { return b_.full({}, value, real_); }
  Val outputs() const { return b_.arange(stretch_.to, real_); }
  Val inside(Val positions) const { return positions.to(DType::I64).op("clamp", 0, stretch_.from - 1); }

  /// The distance between neighbouring outputs, in input elements.
  Val step() const {
    if (alignsCorners_) return real((stretch_.from - 1) * min(stretch_.to - 1, 1)) / real(max(stretch_.to - 1, 1));
    Val bySizes = real(stretch_.from) / real(stretch_.to);
    return stretch_.factor ? where(stretch_.ignoresFactor, bySizes, real(1 / *stretch_.factor)) : bySizes;
  }

  /// Where each output lies in the input, as a column.
  Val sources() const {
    Val source = (alignsCorners_ ? outputs() * step() : (outputs() + 0.5) * step() - 0.5).unsqueeze(1);
    return filter_ == Filter::Linear ? source.op("clamp", 0) : source;
  }

  /// The distance from which on the filter is 0.
  int64_t radius() const {
    if (filter_ == Filter::SmoothLanczos) return 3;
    return filter_ == Filter::Cubic || filter_ == Filter::SmoothCubic ? 2 : 1;
  }

  /// The elements inside the radius, counted from the one before a source.
  Val neighbours() const { return b_.arange(2 * radius(), real_) - (radius() - 1); }

  Val weightAt(Val distance) const {
    switch (filter_) {
      case Filter::Cubic: return cubicWeight(distance, -0.75);
      case Filter::SmoothCubic: return cubicWeight(distance, -0.5);
      case Filter::SmoothLanczos: return distance.op("sinc") * (distance / 3).op("sinc");
      default: return 1 - distance;
    }
  }

  /// Sums the elements at [outputs, taps] positions, by weight.
  Val blend(Val x, int dim, Val positions, Val weights) const {
    Val total;
    for (int64_t tap = 0; tap < positions.size(1).fixed(); ++tap) {
      Val term = take(x, dim, inside(positions.select(1, tap))) * alongDim(weights.select(1, tap), dim, x.rank());
      total = total ? total + term : term;
    }
    return total;
  }

  /// Antialiasing widens the filter by as much as the dim shrinks.
  WeightedRuns smoothRuns() const {
    Sym intervals = alignsCorners_ ? stretch_.to - 1 : stretch_.to;
    Sym widest = stretch_.factor ? Sym(static_cast<int64_t>(std::ceil(1 / *stretch_.factor)))
                                 : ceilDiv(stretch_.from, max(intervals, 1));
    Sym taps = min(2 * radius() * max(widest, 1) + 1, stretch_.from);
    Val width = step().op("clamp", 1);
    Val center = ((outputs() + 0.5) * step()).unsqueeze(1);
    auto edge = [&](int64_t reach) { return (center + width * reach + 0.5).op("floor").op("clamp", 0, stretch_.from); };
    Val starts = edge(-radius());
    Val counts = minimum(edge(radius()) - starts, taps);

    Val slots = b_.arange(taps, real_);
    Val distance = ((starts + slots - center + 0.5) * (1 / width)).op("abs");
    Val weights = where((slots < counts) & (distance < radius()), weightAt(distance), 0);
    Val total = weights.sum({1}, /*keepdim=*/true);
    weights = weights / where(total.eq(0), 1, total);
    return {starts.squeeze(1).to(DType::I64), counts.squeeze(1).to(DType::I64), weights, weights.op("max")};
  }

  /// For uint8, the weights of neighbours beyond an end are added to the end's before they are rounded.
  WeightedRuns byteRuns() const {
    Val source = sources();
    Val before = minimum(source.to(DType::F32).op("floor").to(real_), stretch_.from - 1);
    Val shares = weightAt((neighbours() - (source - before).op("clamp", 0, 1)).op("abs"));
    Val positions = inside(before + neighbours());
    Val starts = positions.select(1, 0);
    Val slots = starts.unsqueeze(1) + b_.arange(2 * radius());
    Val weights = real(0), largest = real(0);
    for (int64_t tap = 0; tap < 2 * radius(); ++tap) {
      weights = weights + where(slots.eq(positions.slice(1, tap, tap + 1)), shares.slice(1, tap, tap + 1), 0);
      // PyTorch counts the partial sums too.
      largest = maximum(largest, weights.op("max"));
    }
    return {starts, positions.select(1, -1) + 1 - starts, weights, largest};
  }

  Builder& b_;
  Filter filter_;
  Stretch stretch_;
  bool alignsCorners_;
  DType real_;
};

Val resizePlanes(const Call& c, Val x, Filter filter, const Shape& sizes) {
  if (withLast(x.shape(), sizes) == x.shape()) return x;
  const OpTable& ops = c.b.graph.ops();
  if (filter == Filter::Nearest) return c.b.append(ops["aten::upsample_nearest2d.vec"], {x, sizes, Arg()})[0];
  return c.b.append(ops["aten::upsample_bilinear2d.vec"], {x, sizes, alignsCorners(c), Arg()})[0];
}

Val resizeByKernel(const Call& c, Filter filter, const Shape& sizes) {
  Val x = c.input();
  if (sizes.size() == 1) return resizePlanes(c, x.unsqueeze(2), filter, {1, sizes[0]}).squeeze(2);
  if (sizes.size() == 2) return resizePlanes(c, x, filter, sizes);
  Sym area = sizes[1] * sizes[2];
  Val rows =
      resizePlanes(c, x.flatten(1, 2), filter, {sizes[1], sizes[2]}).view({x.size(0), x.size(1), x.size(2), area});
  return resizePlanes(c, rows, filter, {sizes[0], area}).view(withLast(x.shape(), sizes));
}

/// Whether PyTorch's CPU kernel takes a short cut for these sizes, which disregards the factor.
Val takesShortCut(Builder& b, Filter filter, const Stretch& stretch, std::span<const Stretch> all) {
  constexpr int64_t kSmallPlane = 128;
  Val to = b.number(stretch.to);
  Val isSame = to.eq(stretch.from);
  if (filter == Filter::Nearest && all.size() == 2) {
    return (isSame | to.eq(2 * stretch.from)) & (b.number(all[0].to + all[1].to) <= kSmallPlane);
  }
  return filter <= Filter::NearestExact || filter == Filter::Cubic ? b.number(false) : isSame;
}

Val resizeWith(const Call& c, Filter filter, int count) {
  supportOnly(isFloat(c.self().dtype) || filter <= Filter::NearestExact || isBlendOfBytes(c, filter),
              "interpolating {} is not supported; convert the tensor to float first", longName(c.self().dtype));
  std::vector<Stretch> stretches = stretchesOf(c, count);
  Shape sizes;
  for (Stretch& stretch : stretches) {
    if (stretch.factor) stretch.ignoresFactor = takesShortCut(c.b, filter, stretch, stretches);
    if (!stretch.factor) sizes.push_back(stretch.to);
  }
  // The stock kernel's linear weights are float32.
  bool hasKernel = filter == Filter::Nearest || (filter == Filter::Linear && c.self().dtype == DType::F32);
  if (hasKernel && std::ssize(sizes) == count) return resizeByKernel(c, filter, sizes);
  Val x = c.input();
  for (int d = count; d-- > 0;) x = Resampler(c, filter, stretches[d]).apply(x, 2 + d);
  return x;
}

template <Filter filter, int count>
Vals resize(Call& c) {
  return resizeWith(c, filter, count);
}

// Each operator has a form with one factor for each dim, and a `.vec` form that takes the sizes or the factors.
#define PTEC_FACTORS_1 "float? scales=None"
#define PTEC_FACTORS_2 "float? scales_h=None, float? scales_w=None"
#define PTEC_FACTORS_3 "float? scales_d=None, " PTEC_FACTORS_2
#define PTEC_RESIZE(name, corners, filter, count)                                                                     \
  {.schema =                                                                                                          \
       "aten::" name "(Tensor self, SymInt[" #count "] output_size, " corners PTEC_FACTORS_##count ") -> Tensor",     \
   .traits = RoundsOnce,                                                                                              \
   .decompose = resize<Filter::filter, count>},                                                                       \
  {                                                                                                                   \
    .schema = "aten::" name ".vec(Tensor input, SymInt[]? output_size, " corners "float[]? scale_factors) -> Tensor", \
    .traits = RoundsOnce, .decompose = resize<Filter::filter, count>                                                  \
  }

constexpr OpDef kResizes[] = {
    PTEC_RESIZE("upsample_nearest1d", "", Nearest, 1),
    PTEC_RESIZE("upsample_nearest2d", "", Nearest, 2),
    PTEC_RESIZE("upsample_nearest3d", "", Nearest, 3),
    PTEC_RESIZE("_upsample_nearest_exact1d", "", NearestExact, 1),
    PTEC_RESIZE("_upsample_nearest_exact2d", "", NearestExact, 2),
    PTEC_RESIZE("_upsample_nearest_exact3d", "", NearestExact, 3),
    PTEC_RESIZE("upsample_linear1d", "bool align_corners, ", Linear, 1),
    PTEC_RESIZE("upsample_bilinear2d", "bool align_corners, ", Linear, 2),
    PTEC_RESIZE("upsample_trilinear3d", "bool align_corners, ", Linear, 3),
    PTEC_RESIZE("upsample_bicubic2d", "bool align_corners, ", Cubic, 2),
    PTEC_RESIZE("_upsample_bilinear2d_aa", "bool align_corners, ", SmoothLinear, 2),
    PTEC_RESIZE("_upsample_bicubic2d_aa", "bool align_corners, ", SmoothCubic, 2),
    PTEC_RESIZE("_upsample_lanczos2d_aa", "bool align_corners, ", SmoothLanczos, 2),
};

}  // namespace

std::span<const OpDef> resizeOps() { return kResizes; }

}  // namespace ptec
