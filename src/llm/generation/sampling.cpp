#include "llm/generation/sampling.h"

#include "support/hash.h"
#include "support/math.h"

namespace ptec {
namespace {

struct Candidate {
  Token token;
  /// In proportion to its probability.
  double weight;
};

bool isLikelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

double totalOf(std::span<const Candidate> candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

void keepTopP(std::vector<Candidate>& candidates, double topP) {
  double total = totalOf(candidates);
  // All tokens below this weight together have less than is left out, so they need not be sorted.
  double negligible = (1 - topP) * total / static_cast<double>(candidates.size());
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.weight < std::min(negligible, 1.0); });
  std::ranges::sort(candidates, isLikelier);
  size_t kept = 1;
  for (double sum = candidates[0].weight; kept < candidates.size() && sum < topP * total; ++kept)
    sum += candidates[kept].weight;
  candidates.resize(kept);
}

/// In [0, 1), and the same on every platform.
double uniformAt(int64_t seed, int64_t position) {
  std::array counter{seed, position};
  return static_cast<double>(checksum({reinterpret_cast<const uint8_t*>(counter.data()), sizeof counter}) >> 11) *
         0x1p-53;
}

}  // namespace

Token sample(std::span<const float> logits, const SamplingOptions& options, int64_t position) {
  Token likeliest = 0;
  float highest = logits[0];
  for (Token token = 0; token < std::ssize(logits) && !std::isnan(highest); ++token) {
    if (logits[token] <= highest) continue;
    highest = logits[token];
    likeliest = token;
  }
  require(std::isfinite(highest), Code::Execution,
          "the model gave {} among its logits; check its weights, or convert it with a wider --quantize mode", highest);
  if (options.temperature == 0) return likeliest;

  std::vector<Candidate> candidates;
  for (Token token = 0; token < std::ssize(logits); ++token)
    candidates.push_back({token, math::exp((double{logits[token]} - highest) / options.temperature)});
  if (options.topK > 0 && options.topK < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + static_cast<ptrdiff_t>(options.topK), isLikelier);
    candidates.resize(options.topK);
  }
  if (options.topP < 1) keepTopP(candidates, options.topP);

  double rest = uniformAt(options.seed, position) * totalOf(candidates);
  for (const Candidate& candidate : candidates) {
    rest -= candidate.weight;
    if (rest < 0) return candidate.token;
  }
  return likeliest;
}

}  // namespace ptec
