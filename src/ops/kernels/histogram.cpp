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
