#pragma once

#include "ptec/llm/generator.h"

namespace ptec {

/// Chooses a token as transformers does: by temperature, then top-k, then top-p. The random number depends only on the
/// seed and `position`. Refuses logits that hold NaN, or that allow no token.
Token sample(std::span<const float> logits, const SamplingOptions& options, int64_t position);

}  // namespace ptec
