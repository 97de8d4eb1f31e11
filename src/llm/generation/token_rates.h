// How fast a language model reads and writes, measured as llama-bench does: on arbitrary tokens, without sampling.
#pragma once

#include <functional>

#include "ptec/llm/language_model.h"

namespace ptec {

struct TokenCounts {
  /// To read as one prompt, and to read one by one. Either may be 0.
  int64_t prefill = 0, decode = 0;
  /// How many are in the cache before each of the two.
  int64_t depth = 0;
};

/// Tokens a second: the median of the runs.
struct TokenRates {
  std::optional<double> prefill, decode;
};

/// `clock` tells the time in seconds.
TokenRates measureTokenRates(LanguageModel& model, const TokenCounts& counts, int runs,
                             const std::function<double()>& clock);

}  // namespace ptec
