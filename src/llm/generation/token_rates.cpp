#include "llm/generation/token_rates.h"

#include "session/timing.h"

namespace ptec {
namespace {

/// Reads arbitrary tokens until the model holds `end`, at most `step` in one call.
void readUpTo(LanguageModel& model, int64_t end, int64_t step) {
  constexpr int64_t kPrime = 7919;
  while (std::ssize(model.tokens()) < end) {
    std::vector<Token> tokens;
    for (int64_t position = std::ssize(model.tokens()); position < end && std::ssize(tokens) < step; ++position)
      tokens.push_back((position + 1) * kPrime % model.vocabularySize());
    model.read(tokens);
  }
}

}  // namespace

TokenRates measureTokenRates(LanguageModel& model, const TokenCounts& counts, int runs,
                             const std::function<double()>& clock) {
  int64_t most = std::max(counts.prefill, counts.decode);
  require(most <= model.maxContext() - counts.depth, Code::Input,
          "{} tokens after {} do not fit in this program's context of {}; convert it with a larger --max-context", most,
          counts.depth, model.maxContext());
  auto secondsFor = [&](int64_t count, int64_t step) {
    model.rewindTo(counts.depth);
    readUpTo(model, counts.depth, counts.depth);
    double start = clock();
    readUpTo(model, counts.depth + count, step);
    return clock() - start;
  };
  auto rateOf = [&](int64_t count, int64_t step) -> std::optional<double> {
    if (count == 0) return std::nullopt;
    secondsFor(step, step);  // To warm up.
    Timing timing;
    for (int run = 0; run < runs; ++run) timing.times.push_back(secondsFor(count, step));
    std::ranges::sort(timing.times);
    return static_cast<double>(count) / timing.median();
  };
  return {.prefill = rateOf(counts.prefill, counts.prefill), .decode = rateOf(counts.decode, 1)};
}

}  // namespace ptec
