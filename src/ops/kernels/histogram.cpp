// Counting values: by bins, and by runs of equal ones.
#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

Types inferBins(const Args& a) {
  checkFloat(a.self());
  for (std::string_view bound : {"low", "high"}) checkOptional(a, bound, a.self().with(Shape()));
  check(mayBeAtMost(1, a.sym("bins")), "a histogram needs at least one bin");
  return {a.self().with(Shape{a.sym("bins")})};
}

void countInBins(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) {
    T low = *elements<T>(k, k["low"]), high = *elements<T>(k, k["high"]);
    int64_t bins = k.out().numel();
    T* counts = k.out().as<T>();
    std::fill_n(counts, bins, 0);
    for (T x : std::span(elements<T>(k, k.input()), k.input().numel())) {
      if (!(x >= low && x <= high)) continue;
      T place = (x - low) * static_cast<T>(bins) / (high - low);
      counts[place < static_cast<T>(bins - 1) ? static_cast<int64_t>(place) : bins - 1] += 1;
    }
  });
}

Types inferEvenBin(const Args& a) {
  const Type& edges = a.type("edges");
  checkFloat(a.self());
  check(edges.rank() == 1 && edges.dtype == a.self().dtype && mayBeAtMost(2, edges.size(0)),
        "{} cannot be the edges of bins for {}", edges, a.self());
  return {a.self().with(DType::I64)};
}

/// Rounding can put the quotient one bin off, so the edges have the last word.
void findEvenBins(Kernel& k) {
  withComputeType<Floats>(k.input().dtype, [&]<class T>(T) {
    const T* edges = elements<T>(k, k["edges"]);
    int64_t bins = k["edges"].numel() - 1;
    auto* found = k.out().as<int64_t>();
    for (T x : std::span(elements<T>(k, k.input()), k.input().numel())) {
      T place = (x - edges[0]) * static_cast<T>(bins) / (edges[bins] - edges[0]);
      int64_t guess = place > 0 ? std::min(static_cast<int64_t>(std::min(place, static_cast<T>(bins))), bins - 1) : 0;
      int64_t correction = (x >= edges[guess + 1] ? 1 : 0) - (x < edges[guess] ? 1 : 0);
      *found++ = std::clamp<int64_t>(guess + correction, 0, bins - 1);
    }
  });
}

Types inferRunStarts(const Args& a) {
  checkRank(a.self(), 1, "a tensor whose runs are wanted");
  return {a.self().with(DType::Bool)};
}

void markRunStarts(Kernel& k) {
  withComputeType<Numbers>(k.input().dtype, [&]<class T>(T) {
    vectorized([x = elements<T>(k, k.input()), starts = k.out().as<bool>(), count = k.out().numel()] {
      if (count > 0) starts[0] = true;
      for (int64_t i = 1; i < count; ++i) starts[i] = x[i] != x[i - 1];
    });
  });
}

Types inferRunLengths(const Args& a) {
  check(a.self().rank() == 1 && a.self().dtype == DType::I64, "runs cannot start at {}", a.self());
  return likeSelf(a);
}

void measureRuns(Kernel& k) {
  vectorized([starts = k.input().as<int64_t>(), lengths = k.out().as<int64_t>(), count = k.out().numel(),
              end = k.integer("end")] {
    for (int64_t i = 0; i + 1 < count; ++i) lengths[i] = starts[i + 1] - starts[i];
    if (count > 0) lengths[count - 1] = end - starts[count - 1];
  });
}

constexpr OpDef kHistograms[] = {
    {.schema = "ptec::count_in_bins(Tensor self, Tensor low, Tensor high, SymInt bins) -> Tensor",
     .out = "ptec::count_in_bins.out",
     .traits = HasStockForm,
     .infer = inferBins,
     .kernel = countInBins},
    {.schema = "ptec::even_bin(Tensor self, Tensor edges) -> Tensor",
     .out = "ptec::even_bin.out",
     .traits = HasStockForm,
     .infer = inferEvenBin,
     .kernel = findEvenBins},
    {.schema = "ptec::run_starts(Tensor self) -> Tensor",
     .out = "ptec::run_starts.out",
     .traits = HasStockForm,
     .infer = inferRunStarts,
     .kernel = markRunStarts},
    {.schema = "ptec::run_lengths(Tensor self, SymInt end) -> Tensor",
     .out = "ptec::run_lengths.out",
     .traits = HasStockForm,
     .infer = inferRunLengths,
     .kernel = measureRuns},
};

}  // namespace

std::span<const OpDef> histogramKernels() { return kHistograms; }

}  // namespace ptec
