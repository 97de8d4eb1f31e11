#include "compiler/decompose/resample.h"

#include <cmath>

#include "compiler/decompose/layers.h"
#include "compiler/ir/loop.h"

namespace ptec {
namespace {

/// The integer that stands for a weight of 1 for uint8: the highest power of two that leaves each weight an int16.
Val fixedPointOne(Val largestWeight) {
  constexpr int kMaxBits = 22;
  std::array<double, kMaxBits + 1> powers;
  for (int bits = 0; bits <= kMaxBits; ++bits) powers[bits] = std::ldexp(1.0, bits);
  Val choices = largestWeight.builder().constant(powers, DType::F64);
  return where(largestWeight * choices + 0.5 < INT16_MAX + 1, choices, 1).op("max");
}

/// Gives each output its own input and nothing else, in the calls where the two sizes are equal.
WeightedRuns copyingIfSameSize(WeightedRuns runs, const Sym& inputs) {
  Sym outputs = runs.weights.size(0);
  if (!mayEqual(inputs, outputs)) return runs;
  Builder& b = runs.weights.builder();
  Val keepsSize = b.number(inputs).eq(outputs);
  return {.starts = where(keepsSize, b.arange(outputs), runs.starts),
          .counts = where(keepsSize, 1, runs.counts),
          .weights = where(keepsSize, 1, runs.weights),
          .largestWeight = where(keepsSize, 1, runs.largestWeight)};
}

/// The terms of each output's sum for some of the taps, in a new dim after `dim`. `weights` has a column for each tap.
Val weightedTaps(Val x, int dim, Val starts, Val counts, Val taps, Val weights) {
  Val isTap = taps < counts.unsqueeze(1);
  Val inputs = take(x, dim, where(isTap, starts.unsqueeze(1) + taps, 0));
  Shape spread(x.rank() - dim + 1, 1);
  std::ranges::copy(weights.shape(), spread.begin());
  // A weight of 0 would not keep out a NaN.
  return where(isTap.view(spread), inputs, 0) * weights.view(spread);
}

/// Needs only a few times the memory of its result, which has the dtype of `weights`.
Val sumTapByTap(const Call& c, Val weights) {
  Val x = c.input(), starts = c["starts"], counts = c["counts"];
  int dim = c.dim();
  Val zeros = c.b.full(withSize(x.shape(), dim, weights.size(0)), 0, weights.dtype());
  return loopUpTo(counts, zeros, [&](LoopBody& body, Val index) -> Vals {
    Val tap = index.view({1});
    Val terms = weightedTaps(body(x), dim, body(starts), body(counts), tap, take(body(weights), 1, tap));
    return body.carried[0] + terms.squeeze(dim + 1);
  })[0];
}

Val resampleFloats(const Call& c) {
  constexpr int64_t kMaxGrowth = 16;
  Val x = c.input(), weights = c["weights"];
  // Accelerators take no loops. But memory is planned for the most outputs with the most taps, though sizes that vary
  // may never have both.
  int64_t longest = max(x.size(c.dim()), weights.size(0)).upperBound();
  if (weights.numel().upperBound() / kMaxGrowth > longest) return sumTapByTap(c, weights);
  return weightedTaps(x, c.dim(), c["starts"], c["counts"], c.b.arange(weights.size(1)), weights).sum({c.dim() + 1});
}

Val resampleBytes(const Call& c) {
  auto divided = [](Val x, const Arg& divisor) { return x.op("div.Tensor_mode", divisor, "trunc"); };
  Val sums = sumTapByTap(c, c["weights"].to(DType::I32));
  return divided(sums + divided(c["one"], 2), c["one"]).op("clamp", 0, UINT8_MAX).to(DType::U8);
}

Vals resampleByGathering(Call& c) { return c.has("one") ? resampleBytes(c) : resampleFloats(c); }

constexpr OpDef kResamplings[] = {
    {.schema = "ptec::resample", .traits = HasStockForm, .decompose = resampleByGathering},
};

}  // namespace

Val resample(Val x, int dim, const WeightedRuns& runs) {
  auto [starts, counts, weights, largestWeight] = copyingIfSameSize(runs, x.size(dim));
  if (x.dtype() != DType::U8) return x.op("ptec::resample", dim, starts, counts, weights);
  Val one = fixedPointOne(largestWeight);
  Val rounded = (weights * one + weights.op("sign") * 0.5).to(DType::I16);
  return x.op("ptec::resample", dim, starts, counts, rounded, one.to(DType::I32));
}

std::span<const OpDef> resampleOps() { return kResamplings; }

}  // namespace ptec
