#include "llm/generation/generation_options.h"

namespace ptec {

Options optionsOf(GenerateOptions& options) {
  return {
      {.name = "max-tokens",
       .field = &options.maxTokens,
       .placeholder = "N",
       .help = "the most tokens to generate (default: until a stop token, or until the context is full)"},
      {.name = "temperature",
       .field = &options.sampling.temperature,
       .placeholder = "T",
       .help = "draw tokens at random, more evenly the higher this is (default: 0, always the likeliest)"},
      {.name = "top-k",
       .field = &options.sampling.topK,
       .placeholder = "K",
       .help = "draw only from the K likeliest tokens"},
      {.name = "top-p",
       .field = &options.sampling.topP,
       .placeholder = "P",
       .max = 1,
       .help = "draw only from the likeliest tokens that together have this probability"},
      {.name = "seed",
       .field = &options.sampling.seed,
       .placeholder = "N",
       .help = "the seed for drawing (default: 0)"},
      {.name = "stop-id",
       .field = &options.stopTokens,
       .placeholder = "ID",
       .plural = "stop-ids",
       .help = "also stop after this token"},
      {.name = "ignore-stop", .field = &options.ignoresStop, .help = "go on past the model's own stop tokens"},
  };
}

}  // namespace ptec
