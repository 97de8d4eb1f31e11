// Histograms that give their bins' edges too, of numbers or of points with several coordinates.
#include "compiler/decompose/idioms.h"

namespace ptec {
namespace {

/// One vector for each coordinate. Where `bins` is one number or one tensor, each element is a point.
Vals coordinatesOf(const Call& c) {
  Val points = c.input();
  if (c.op().name.starts_with("aten::histogram.")) return points.flatten();
  check(points.rank() >= 2, "{} has no dim of coordinates", points.type());
  return points.flatten(0, -2).ops("unbind.int", 1);
}

/// The outermost edges for one coordinate.
Vals outerEdges(const Call& c, Val coordinates, size_t position) {
  auto edge = [&](double value) { return c.b.full({}, value, DType::F64); };
  if (c.has("range")) {
    const auto& range = c.arg("range").as<std::vector<double>>();
    check(2 * position + 1 < range.size(), "a histogram's range needs two numbers for each coordinate");
    return {edge(range[2 * position]), edge(range[2 * position + 1])};
  }
  if (coordinates.numel() == 0) return {edge(0), edge(1)};
  Vals extremes = coordinates.ops("aminmax");
  for (Val& extreme : extremes) {
    c.b.assertTrue(extreme.op("isfinite"), "a histogram's range is finite");
    extreme = extreme.to(DType::F64);
  }
  return extremes;
}

/// Rounded at the same steps as in PyTorch, since the last bit decides the bin of a number that lies on an edge.
Val evenEdges(const Vals& outer, const Sym& bins, DType dtype) {
  Val widening = outer[0].eq(outer[1]).to(DType::F64) / 2;
  Val low = (outer[0] - widening).to(dtype), high = (outer[1] + widening).to(dtype);
  Val step = ((high - low) / bins).to(DType::F64);
  Val i = low.builder().arange(bins + 1, DType::F64);
  return where(i < (bins + 1) / 2, low + step * i, high - step * (bins - i)).to(dtype);
}

bool hasEvenBins(const Call& c) { return c.arg("bins").is<Sym>() || c.arg("bins").is<Shape>(); }

Vals binEdges(const Call& c, const Vals& coordinates) {
  const Arg& bins = c.arg("bins");
  if (!hasEvenBins(c)) return bins.is<Operands>() ? c.tensors("bins") : Vals(c["bins"]);
  Shape counts = bins.is<Sym>() ? Shape(coordinates.size(), bins.as<Sym>()) : bins.as<Shape>();
  check(counts.size() == coordinates.size(), "{} coordinates cannot have the bins {}", coordinates.size(), counts);
  Vals edges;
  for (size_t d = 0; d < counts.size(); ++d)
    edges.push_back(evenEdges(outerEdges(c, coordinates[d], d), counts[d], c.self().dtype));
  return edges;
}

/// The bin of each value, which lies between the outer edges. Rounding can put the quotient one bin off.
Vals evenBinOf(Call& c) {
  Val values = c.input(), edges = c["edges"];
  Sym bins = edges.size(0) - 1;
  Val low = edges.select(0, 0), high = edges.select(0, -1);
  auto bounded = [&](Val bin) { return bin.op("clamp", 0, bins - 1); };
  Val guess = bounded(((values - low) * bins / (high - low)).to(DType::I64));
  Val isTooHigh = values < edges.op("gather", 0, guess);
  Val isTooLow = values >= edges.slice(0, 1, bins + 1).op("gather", 0, guess);
  return bounded(guess + isTooLow.to(DType::I64) - isTooHigh.to(DType::I64));
}

/// The same for any edges. PyTorch accepts edges that are out of order, so this probes those that its bisection does.
Val searchedBinOf(Val values, Val edges) {
  Sym bins = edges.size(0) - 1;
  Val low = values.builder().full(values.shape(), 0, DType::I64);
  Val high = filledLike(low, bins + 1);
  for (int64_t undecided = edges.size(0).upperBound(); undecided > 0; undecided /= 2) {
    Val middle = minimum((low + high).op("div.Tensor_mode", 2, "trunc"), bins);
    Val isBelow = values < edges.op("gather", 0, middle);
    low = where(isBelow, low, middle + 1);
    high = where(isBelow, middle, high);
  }
  return minimum(maximum(low, 1), bins) - 1;
}

Val countPoints(const Call& c, const Vals& coordinates, const Vals& edges) {
  check(!edges.empty() && edges.size() == coordinates.size(), "{} coordinates cannot have {} lists of edges",
        coordinates.size(), edges.size());
  Val weights = c.has("weight") ? c["weight"].flatten() : filledLike(coordinates[0], 1);
  Val cells;
  Shape shape;
  for (size_t d = 0; d < edges.size(); ++d) {
    checkRank(edges[d].type(), 1, "a histogram's edges");
    Val x = coordinates[d];
    shape.push_back(edges[d].size(0) - 1);
    Val isInside = (x >= edges[d].select(0, 0)) & (x <= edges[d].select(0, -1));
    weights = where(isInside, weights, 0);
    x = where(isInside, x, edges[d].select(0, 0));
    Val bin = hasEvenBins(c) ? x.op("ptec::even_bin", edges[d]) : searchedBinOf(x, edges[d]);
    cells = cells ? cells * shape.back() + bin : bin;
  }
  Val counts = c.b.full({product(shape)}, 0, weights.dtype()).op("scatter_add", 0, cells, weights);
  if (!c.flag("density")) return counts.view(shape);
  Val density = (counts / counts.sum({0})).view(shape);
  for (int d = 0; d < density.rank(); ++d) density = density / alongDim(edges[d].op("diff"), d, density.rank());
  return density;
}

/// The counts, and then the edges for each coordinate.
Vals countsAndEdges(Call& c) {
  Vals coordinates = coordinatesOf(c);
  Vals results = binEdges(c, coordinates);
  results.insert(results.begin(), countPoints(c, coordinates, results));
  return results;
}

Vals onlyCounts(Call& c) { return countsAndEdges(c)[0]; }
Vals onlyEdges(Call& c) { return binEdges(c, coordinatesOf(c)); }

#define PTEC_WEIGHTED "Tensor? weight=None, bool density=False) -> "
#define PTEC_IN_RANGE "float[]? range=None, " PTEC_WEIGHTED

constexpr OpDef kHistograms[] = {
    {.schema = "ptec::even_bin", .decompose = evenBinOf},
    {.schema = "aten::histogram.bin_ct(Tensor self, int bins=100, *, " PTEC_IN_RANGE "(Tensor, Tensor)",
     .decompose = countsAndEdges},
    {.schema = "aten::histogram.bins_tensor(Tensor self, Tensor bins, *, " PTEC_WEIGHTED "(Tensor, Tensor)",
     .decompose = countsAndEdges},
    {.schema = "aten::histogramdd(Tensor self, int[] bins, " PTEC_IN_RANGE "(Tensor, Tensor[])",
     .decompose = countsAndEdges},
    {.schema = "aten::histogramdd.int_bins(Tensor self, int bins, " PTEC_IN_RANGE "(Tensor, Tensor[])",
     .decompose = countsAndEdges},
    {.schema = "aten::histogramdd.TensorList_bins(Tensor self, Tensor[] bins, " PTEC_IN_RANGE "(Tensor, Tensor[])",
     .decompose = countsAndEdges},
    {.schema = "aten::_histogramdd_bin_edges(Tensor self, int[] bins, *, " PTEC_IN_RANGE "Tensor[]",
     .decompose = onlyEdges},
    {.schema = "aten::_histogramdd_from_bin_cts(Tensor self, int[] bins, *, " PTEC_IN_RANGE "Tensor",
     .decompose = onlyCounts},
    {.schema = "aten::_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, " PTEC_WEIGHTED "Tensor",
     .decompose = onlyCounts},
};

}  // namespace

std::span<const OpDef> histogramOps() { return kHistograms; }

}  // namespace ptec
