// A language model's checkpoint, as Hugging Face's transformers saves it.
#pragma once

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/export/pte/write_program.h"
#include "ptec/support/folder.h"

namespace ptec {

struct CheckpointOptions {
  /// The most tokens that the cache holds. With 0 it is 2048, or fewer if the model was trained on fewer.
  int64_t maxContext = 0;
  /// Attend with `llama::custom_sdpa`, which runs on the CPU, and in ExecuTorch needs its LLM kernels.
  bool usesLlmKernels = true;
};

/// What a program tells those who generate with it about its cache.
struct CacheLimits {
  int64_t maxContext = 0;
  /// How many of the latest tokens may be taken back and replaced. With 0 the state must be reset instead.
  int64_t maxRewind = 0;
};

struct TracedCheckpoint {
  /// `forward(tokens: int64[1, n], position: int64[1]) -> logits: float32[1, vocabulary]`. The position is that of the
  /// first token, and the logits are for the token after the last.
  Method method;
  CacheLimits cache;
};

/// Refuses a family, a setting or a tensor that it does not know.
TracedCheckpoint traceCheckpoint(const Folder& folder, const CheckpointOptions& options = {},
                                 const OpTable& ops = allOps());

struct GenerationSupport {
  int64_t maxContext = 0;
  bool hasTokenizer = false;
};

/// Adds to `options` what generation needs beside `method`: the folder's tokenizer, chat template and stop tokens, and
/// the methods that ExecuTorch's `TextLLMRunner` asks for.
GenerationSupport prepareForGeneration(const Method& method, CacheLimits cache, const Folder& folder,
                                       WriteOptions& options);

}  // namespace ptec
