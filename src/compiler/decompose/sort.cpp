// Sorting, and what rests on it. The stock runtime has only `topk`, which puts NaN above every number and orders ties
// freely.
#include <bit>

#include "compiler/decompose/idioms.h"
#include "support/math.h"

namespace ptec {
namespace {

struct Sorted {
  Val values, indices;
};

Sorted sortAlong(Val x, int64_t dim) {
  Vals results = x.ops("sort", dim);
  return {results[0], results[1]};
}

/// `topk` takes no bools.
Val sortable(Val x) { return x.dtype() == DType::Bool ? x.to(DType::U8) : x; }

/// Stable, as PyTorch's always is on the CPU: a second sort orders each run of equal values by position.
Vals sortByTopk(Call& c) {
  Val x = c.input();
  if (x.rank() == 0 || x.numel() == 0) return {x, c.b.full(x.shape(), 0, DType::I64)};
  int dim = c.dim();
  Sym size = x.size(dim);
  Vals loose = sortable(x).ops("topk", size, dim, c.flag("descending"));
  Val runBase = startsRun(loose[0], dim, /*equalNaN=*/true).op("cumsum", dim) * size;
  return {loose[0].to(x.dtype()), (runBase + loose[1]).op("topk", size, dim, /*largest=*/false) - runBase};
}

Vals argsort(Call& c) { return c.forward("sort")[1]; }

/// The value and the index of the element of each lane that has the given rank.
Vals pickRanked(const Call& c, const Sorted& sorted, Val rank) {
  auto pick = [&](Val x) { return x.op("gather", c.dim(), rank).view(reducedShape(c)); };
  return {pick(sorted.values), pick(sorted.indices)};
}

Vals kthValue(Call& c) {
  Val x = atLeastVector(c.input());
  return pickRanked(c, sortAlong(x, c.dim()), c.b.full(withSize(x.shape(), c.dim(), 1), c.sym("k") - 1, DType::I64));
}

Val countNumbers(Val x, int64_t dim) { return (~x.op("isnan")).sum({dim}, /*keepdim=*/true); }

enum class NaNPolicy : uint8_t { Propagate, Omit };

/// The lower of the two middle values. NaNs are sorted last, so the first of them follows the last number.
template <NaNPolicy policy>
Vals medianAlong(Call& c) {
  Val x = atLeastVector(c.input());
  Val numbers = countNumbers(x, c.dim());
  Val middle = (numbers - 1).op("div.Tensor_mode", 2, "trunc");
  Sorted sorted = sortAlong(x, c.dim());
  if (policy == NaNPolicy::Omit) return pickRanked(c, sorted, middle);
  return pickRanked(c, sorted, where(numbers < x.size(c.dim()), numbers, middle));
}

template <OpName alongOneDim>
Vals medianOfAll(Call& c) {
  if (c.self().numel() == 0) return c.b.full({}, math::kNaN, DType::F32).to(c.self().dtype);
  return c.input().flatten().op(alongOneDim.text, 0);
}

/// The last element of the first of the longest runs.
Vals mode(Call& c) {
  Val x = atLeastVector(c.input());
  Val positions = positionsAlong(x, c.dim());
  Sorted sorted = sortAlong(x, c.dim());
  Val runStart = where(startsRun(sorted.values, c.dim()), positions, 0).op("cummax", c.dim());
  return pickRanked(c, sorted, (positions - runStart).op("argmax", c.dim(), /*keepdim=*/true));
}

/// The operator that rounds a fractional rank for this way of interpolating.
std::string_view roundingFor(std::string_view interpolation) {
  if (interpolation == "higher") return "ceil";
  if (interpolation == "nearest") return "round";
  return "floor";
}

template <NaNPolicy policy>
Vals quantile(Call& c) {
  Val lanes = c.has("dim") ? atLeastVector(c.input()).movedim(c.dim(), -1) : c.input().flatten();
  Val q = c["q"].to(lanes.dtype());
  Val sorted = sortAlong(lanes, -1).values;
  Val numbers = countNumbers(lanes, -1);
  c.b.assertTrue((q >= 0) & (q <= 1), "quantiles lie between 0 and 1");
  Val rank = q.flatten() * maximum(numbers - 1, 0);
  if (policy == NaNPolicy::Propagate) rank = where(numbers < lanes.size(-1), lanes.size(-1) - 1, rank);

  auto valueAt = [&](std::string_view rounding) { return sorted.op("gather", -1, rank.op(rounding).to(DType::I64)); };
  std::string_view how = c.string("interpolation");
  Val result = valueAt(roundingFor(how));
  if (how == "linear") result = result.op("lerp.Tensor", valueAt("ceil"), rank.op("frac"));
  if (how == "midpoint") result = result.op("lerp.Scalar", valueAt("ceil"), 0.5);

  Shape shape = reducedShape(c);
  shape.insert(shape.begin(), q.shape().begin(), q.shape().end());
  return result.movedim(-1, 0).view(shape);
}

/// How many leading elements of `sequence` are before each value. Each step settles one bit of every answer.
Val countBefore(Val sequence, Val values, FunctionRef<Val(Val probe, Val wanted)> isBefore) {
  Val wanted = sequence.rank() == 1 ? values.flatten() : values;
  Val count = values.builder().full(wanted.shape(), 0, DType::I64);
  Sym size = sequence.size(-1);
  // An element past the end keeps the reads in range when the size varies down to zero.
  if (mayEqual(size, 0)) sequence = sequence.op("constant_pad_nd", Shape{0, 1});
  for (auto step = std::bit_floor(static_cast<uint64_t>(size.upperBound())); step > 0; step /= 2) {
    Val next = minimum(count + step, size);
    count = where(isBefore(sequence.op("gather", -1, maximum(next - 1, 0)), wanted), next, count);
  }
  return count.view(values.shape());
}

Vals searchByHalving(Call& c) {
  return countBefore(c.input(), c["values"],
                     [&](Val probe, Val wanted) { return ~(c.flag("right") ? probe > wanted : probe >= wanted); });
}

/// A few candidates are compared with every element. More are sorted and searched, which needs no table of all pairs.
Vals findAmongCandidates(Call& c) {
  constexpr int64_t kFewCandidates = 32;
  Val candidates = sortable(c["candidates"]).flatten();
  Val x = sortable(c.input());
  Sym count = candidates.numel();
  if (count.upperBound() <= kFewCandidates) return x.unsqueeze(-1).eq(candidates).op("any.dim", -1);
  Val sorted = candidates.op("topk", count, 0, /*largest=*/false);
  Val place = countBefore(sorted, x.flatten(), [](Val probe, Val wanted) { return probe < wanted; });
  Val found = sorted.op("constant_pad_nd", Shape{0, 1}).op("gather", 0, place).eq(x.flatten());
  return (found & (place < count)).view(x.shape());
}

Val search(const Call& c, Val sequence, Val values, bool right) {
  DType dtype = resultType(std::array{sequence.type(), values.type()});
  Val places = sequence.to(dtype).op("ptec::search_sorted", values.to(dtype), right);
  return places.to(c.flag("out_int32") ? DType::I32 : DType::I64);
}

Vals searchSorted(Call& c) {
  Val sequence = c.has("sorter") ? c.input().op("gather", -1, c["sorter"]) : c.input();
  return search(c, sequence, c["self"], c.flag("right") || (c.has("side") && c.string("side") == "right"));
}

/// The first of each run of equal slices along dim 0, the run of each slice, and the runs' lengths.
Vals collapseRuns(Val x) {
  Val starts = x.rank() == 1 ? x.op("ptec::run_starts") : startsRun(x, 0).flatten(1).op("any.dim", 1);
  Val firsts = starts.op("nonzero").squeeze(1);
  return {x.op("index_select", 0, firsts), starts.op("cumsum", 0) - 1, firsts.op("ptec::run_lengths", x.size(0))};
}

Vals runLengths(Call& c) {
  Val firsts = c.input();
  return cat({firsts, c.b.full({1}, c.arg("end"), DType::I64)}, 0).slice(0, 1, firsts.size(0) + 1) - firsts;
}

/// Sorts the slices along dim 0 by each column in turn, the most significant last.
Sorted sortSlices(Val x) {
  if (x.rank() == 1) return sortAlong(x, 0);
  constexpr int64_t kMaxColumns = 256;
  int64_t columns = product(std::span(x.shape()).subspan(1)).fixed();
  supportOnly(columns <= kMaxColumns, "unique cannot compare slices of more than {} elements", kMaxColumns);
  Val rows = x.view({x.size(0), columns});
  Val order = x.builder().arange(x.size(0));
  for (int64_t column = columns; column-- > 0;)
    order = order.op("gather", 0, sortAlong(rows.select(1, column).op("gather", 0, order), 0).indices);
  return {x.op("index_select", 0, order), order};
}

enum class Duplicates : uint8_t { Anywhere, Consecutive };

template <Duplicates duplicates>
Vals unique(Call& c) {
  constexpr bool kSorts = duplicates == Duplicates::Anywhere;
  Val x = c.has("dim") ? atLeastVector(c.input()).movedim(c.dim(), 0) : c.input().flatten();
  Sorted sorted = kSorts ? sortSlices(x) : Sorted{.values = x};
  Vals runs = collapseRuns(sorted.values);
  Val inverse = kSorts ? runs[1].op("scatter.src", 0, sorted.indices, runs[1]) : runs[1];
  if (c.has("dim")) return {runs[0].movedim(0, c.dim()), inverse, runs[2]};
  Val none = c.b.full({0}, 0, DType::I64);
  return {runs[0], c.flag("return_inverse") ? inverse.view(c.self().shape) : none,
          c.flag("return_counts") ? runs[2] : none};
}

Vals histogram(Call& c) {
  Val x = c.input().flatten();
  Val low = c["min"].to(x.dtype());
  Val high = c["max"].to(x.dtype());
  if (c.number("min") == c.number("max") && x.numel() != 0) {
    low = x.op("min");
    high = x.op("max");
  }
  Val widening = low.eq(high).to(x.dtype());
  return x.op("ptec::count_in_bins", low - widening, high + widening, c.sym("bins"));
}

Vals countInBins(Call& c) {
  Val x = c.input().flatten();
  Val low = c["low"];
  Val high = c["high"];
  Sym bins = c.sym("bins");
  Val inside = (x >= low) & (x <= high);
  Val bin = where(inside, (x - low) * bins / (high - low), 0).to(DType::I64);
  return c.b.full({bins}, 0, x.dtype()).op("scatter_add", 0, minimum(bin, bins - 1), inside.to(x.dtype()));
}

constexpr OpDef kSorting[] = {
    {.schema = "aten::sort", .decompose = sortByTopk},
    {.schema = "aten::sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor, Tensor)",
     .decompose = [](Call& c) { return c.forward("sort"); }},
    {.schema = "aten::argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor", .decompose = argsort},
    {.schema = "aten::argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor",
     .decompose = argsort},
    {.schema = "aten::msort(Tensor self) -> Tensor",
     .decompose = [](Call& c) -> Vals { return sortAlong(c.input(), 0).values; }},
    {.schema = "aten::kthvalue", .decompose = kthValue},
    {.schema = "aten::median.dim", .decompose = medianAlong<NaNPolicy::Propagate>},
    {.schema = "aten::nanmedian.dim", .decompose = medianAlong<NaNPolicy::Omit>},
    {.schema = "aten::median(Tensor self) -> Tensor", .decompose = medianOfAll<"median.dim">},
    {.schema = "aten::nanmedian(Tensor self) -> Tensor", .decompose = medianOfAll<"nanmedian.dim">},
    {.schema = "aten::mode", .decompose = mode},
    {.schema = "aten::quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str "
               "interpolation='linear') -> Tensor",
     .decompose = quantile<NaNPolicy::Propagate>},
    {.schema = "aten::quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
               "interpolation='linear') -> Tensor",
     .decompose = quantile<NaNPolicy::Propagate>},
    {.schema = "aten::nanquantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str "
               "interpolation='linear') -> Tensor",
     .decompose = quantile<NaNPolicy::Omit>},
    {.schema = "aten::nanquantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
               "interpolation='linear') -> Tensor",
     .decompose = quantile<NaNPolicy::Omit>},
    {.schema = "ptec::search_sorted", .decompose = searchByHalving},
    {.schema = "ptec::is_in", .decompose = findAmongCandidates},
    {.schema = "aten::searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool "
               "right=False, str? side=None, Tensor? sorter=None) -> Tensor",
     .decompose = searchSorted},
    {.schema = "aten::searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool "
               "right=False, str? side=None, Tensor? sorter=None) -> Tensor",
     .decompose = searchSorted},
    {.schema =
         "aten::bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor",
     .decompose = [](Call& c) -> Vals { return search(c, c["boundaries"], c.input(), c.flag("right")); }},
    {.schema =
         "aten::bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor",
     .decompose = [](Call& c) -> Vals { return search(c, c["boundaries"], c.input(), c.flag("right")); }},
    {.schema = "aten::_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> "
               "(Tensor, Tensor, Tensor)",
     .decompose = unique<Duplicates::Anywhere>},
    {.schema = "aten::unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool "
               "return_counts=False) -> (Tensor, Tensor, Tensor)",
     .decompose = unique<Duplicates::Anywhere>},
    {.schema = "aten::unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? "
               "dim=None) -> (Tensor, Tensor, Tensor)",
     .decompose = unique<Duplicates::Consecutive>},
    {.schema = "ptec::run_starts", .decompose = [](Call& c) -> Vals { return startsRun(c.input(), 0); }},
    {.schema = "ptec::run_lengths", .decompose = runLengths},
    {.schema = "ptec::count_in_bins", .decompose = countInBins},
    {.schema = "aten::histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor",
     .traits = RoundsOnce,
     .decompose = histogram},
};

}  // namespace

std::span<const OpDef> sortOps() { return kSorting; }

}  // namespace ptec
