#pragma once

#include "ptec/session/session.h"

namespace ptec {

using Token = int64_t;

/// A program seen as a language model: `forward(tokens, positions) -> logits`, with a cache as its state. It may come
/// from a checkpoint, from transformers' cache wrapper or from ExecuTorch's `export_llm`. One that takes only the
/// tokens has no cache, and reads them all again for each new one.
class LanguageModel {
 public:
  /// Refuses any other program. The session must outlive this, and nothing else may run or reset it meanwhile.
  explicit LanguageModel(Session& session);

  /// The most tokens that a text can have.
  int64_t maxContext() const { return maxContext_; }
  int64_t vocabularySize() const { return vocabularySize_; }
  std::span<const Token> stopTokens() const { return stopTokens_; }
  /// The tokens that it has read.
  std::span<const Token> tokens() const { return tokens_; }

  /// Reads as many of `tokens` as one call takes, and gives their count.
  size_t read(std::span<const Token> tokens);
  /// The scores for the token after those of the last `read`. They last until the next.
  std::span<const float> logits() const { return logits_; }
  /// Forgets all but the first `count` tokens, or all of them if the cache cannot go back so far.
  void rewindTo(size_t count);
  /// Forgets all tokens, and whatever a failure has left in the cache.
  void reset();

 private:
  void call(std::span<const Token> tokens, int64_t start);

  Session& session_;
  const MethodMetadata& signature_;
  int64_t maxContext_ = 0, maxChunk_ = 0, maxRewind_ = 0, vocabularySize_ = 0;
  std::vector<Token> stopTokens_, tokens_;
  /// The most tokens that the cache has held since it was last filled from the start.
  size_t furthest_ = 0;
  std::vector<float> logits_;
};

}  // namespace ptec
