// Sampling at the points of a grid. Planes have a kernel; volumes gather the corners around each point.
#include "compiler/decompose/layers.h"
#include "ops/grid_modes.h"

namespace ptec {
namespace {

/// Turns coordinates in [-1, 1] into positions along a dim of `size`, folding them back inside if the padding says so.
Val unnormalized(Val coordinates, const Sym& size, const GridModes& modes) {
  Val x = modes.alignsCorners ? (coordinates + 1) / 2 * (size - 1) : ((coordinates + 1) * size - 1) / 2;
  if (modes.padding == GridPadding::Reflection) {
    Sym span = max(modes.alignsCorners ? size - 1 : size, 1);
    double low = modes.alignsCorners ? 0 : -0.5;
    x = span - ((x - low).op("abs").op("fmod.Tensor", 2 * span) - span).op("abs") + low;
  }
  return modes.padding == GridPadding::Zeros ? x : x.op("clamp", 0, size - 1);
}

/// The weighted sum over the neighbours along `dim` and the dims after it. `offsets` holds the choices before it.
Val sampleFrom(const Call& c, const Vals& positions, size_t dim, Val offsets, Val inside) {
  Val x = c.input();
  if (dim == positions.size()) {
    Val index = where(inside, offsets, 0).expand({x.size(0), x.size(1), offsets.size(2)});
    return where(inside, x.flatten(2).op("gather", 2, index), 0);
  }
  Sym size = x.size(2 + static_cast<int>(dim));
  auto at = [&](Val position) {
    Val within = (position >= 0) & (position < size);
    Val innerOffsets = offsets * size + where(within, position, 0).to(DType::I64);
    return sampleFrom(c, positions, dim + 1, innerOffsets, inside & within);
  };
  if (GridModes(c).filter == GridFilter::Nearest) return at(positions[dim].op("round"));
  Val low = positions[dim].op("floor");
  Val share = positions[dim] - low;
  Val below = at(low) * (1 - share);
  return below + at(low + 1) * share;
}

Vals sampleVolumes(Call& c) {
  GridModes modes(c);
  Val x = c.input();
  Val grid = c["grid"];
  check(x.rank() == 5 && grid.rank() == 5 && grid.size(4) == 3 && modes.filter != GridFilter::Cubic,
        "{} cannot be sampled at {} in this mode", x.type(), grid.type());
  Vals positions;
  for (int d = 0; d < 3; ++d) {
    positions.push_back(unnormalized(grid.select(4, 2 - d).flatten(1).unsqueeze(1), x.size(2 + d), modes));
  }
  Val samples = sampleFrom(c, positions, 0, c.b.full({}, 0, DType::I64), c.b.full({}, true, DType::Bool));
  return samples.view({x.size(0), x.size(1), grid.size(1), grid.size(2), grid.size(3)});
}

Vals affineGrid(Call& c) {
  Val theta = c["theta"];
  const Shape& size = c.syms("size");
  check(size.size() == 4 || size.size() == 5, "an affine grid needs 4 or 5 sizes, not {}", size);
  Shape points(size.begin() + 2, size.end());
  Vals axes{c.b.full(points, 1, theta.dtype()).view({-1, 1})};
  for (size_t d = 0; d < points.size(); ++d) {
    Sym count = points[d];
    Sym divisor = c.flag("align_corners") ? max(count - 1, 1) : count;
    Val coordinates = (c.b.arange(count, theta.dtype()) * 2 - (count - 1)) / divisor;
    Val axis = alongDim(coordinates, static_cast<int>(d), static_cast<int>(points.size()));
    axes.insert(axes.begin(), axis.expand(points).view({-1, 1}));
  }
  points.insert(points.begin(), size[0]);
  points.push_back(theta.size(1));
  return cat(axes, 1).op("matmul", theta.transpose(1, 2)).view(points);
}

#define PTEC_SAMPLER \
  "(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor"

constexpr OpDef kGrids[] = {
    {.schema = "aten::grid_sampler" PTEC_SAMPLER,
     .decompose = [](Call& c) { return c.forward(c.self().rank() == 4 ? "grid_sampler_2d" : "grid_sampler_3d"); }},
    {.schema = "aten::grid_sampler_3d" PTEC_SAMPLER, .traits = RoundsOnce, .decompose = sampleVolumes},
    {.schema = "aten::affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
     .traits = RoundsOnce,
     .decompose = affineGrid},
};

}  // namespace

std::span<const OpDef> gridOps() { return kGrids; }

}  // namespace ptec
