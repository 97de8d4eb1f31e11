// Reductions over consecutive segments of one dim.
#include "compiler/decompose/layers.h"
#include "support/math.h"

namespace ptec {
namespace {

struct SegmentReduction {
  std::string_view name;
  /// What `scatter_reduce` calls it.
  const char* scatter;
  double identity;
};
constexpr SegmentReduction kSegmentReductions[] = {
    {"sum", "sum", 0},
    {"mean", "sum", 0},
    {"prod", "prod", 1},
    {"max", "amax", -math::kInfinity},
    {"amax", "amax", -math::kInfinity},
    {"min", "amin", math::kInfinity},
    {"amin", "amin", math::kInfinity},
};

/// Where each segment starts, and the last one ends. The dims before the last are those of the data before its axis.
Val segmentOffsets(const Call& c, const Sym& length) {
  if (c.has("offsets")) return c["offsets"].to(DType::I64);
  Val lengths = c["lengths"].to(DType::I64);
  c.b.assertTrue(lengths >= 0, "no segment's length is negative");
  if (!c.flag("unsafe")) c.b.assertTrue(lengths.sum({-1}).eq(length), "the segments' lengths add up to the data's");
  return padded(lengths.op("cumsum", -1), -1, 1, 0);
}

Vals segmentReduce(Call& c) {
  const auto* reduction = std::ranges::find(kSegmentReductions, c.string("reduce"), &SegmentReduction::name);
  check(reduction != std::end(kSegmentReductions), "{} is not a reduction", c.string("reduce"));
  supportOnly(!c.has("indices"), "segments given by indices are not supported, as in PyTorch");
  Val data = c.input();
  int axis = c.dim("axis");
  Val offsets = segmentOffsets(c, data.size(axis));
  checkRank(offsets.type(), axis + 1, "the segments");
  c.b.assertTrue(offsets <= data.size(axis), "the segments end within the data");
  auto againstData = [&](Val x) {
    Shape shape = x.shape();
    shape.resize(data.rank(), 1);
    return x.view(shape);
  };

  // The elements before the first segment and after the last go to spare segments at the two ends.
  Sym count = offsets.size(-1) - 1;
  Val positions = c.b.arange(data.size(axis)).expand(withSize(offsets.shape(), -1, data.size(axis)));
  Val segments = offsets.op("searchsorted.Tensor", positions, /*out_int32=*/false, /*right=*/true);
  Arg initial = c.has("initial") ? c.arg("initial") : reduction->identity;
  Val totals = c.b.full(withSize(data.shape(), axis, count + 2), initial, data.dtype())
                   .op("scatter_reduce.two", axis, againstData(segments).expand(data.shape()), data, reduction->scatter)
                   .slice(axis, 1, count + 1);
  if (reduction->name != "mean") return totals;
  // An empty segment's mean is the initial value, or NaN if there is none.
  Val lengths = againstData(offsets.op("diff"));
  return totals / (c.has("initial") ? maximum(lengths, 1) : lengths);
}

constexpr OpDef kSegments[] = {
    {.schema = "aten::segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? "
               "offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = segmentReduce},
};

}  // namespace

std::span<const OpDef> segmentOps() { return kSegments; }

}  // namespace ptec
