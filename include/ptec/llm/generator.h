// Generating tokens with a language model, one at a time.
#pragma once

#include <atomic>

#include "ptec/llm/language_model.h"

namespace ptec {

struct SamplingOptions {
  /// With 0 the likeliest token is taken, and the other options do nothing.
  double temperature = 0;
  /// Draw only from the k likeliest tokens, unless it is 0.
  int64_t topK = 0;
  /// Then draw only from the fewest likeliest tokens that together have this probability.
  double topP = 1;
  int64_t seed = 0;
};

struct GenerateOptions {
  int64_t maxTokens = INT64_MAX;
  SamplingOptions sampling;
  /// Beside the model's own.
  std::vector<Token> stopTokens;
  /// Go on past the model's own stop tokens.
  bool ignoresStop = false;
  /// Any thread may set this flag. It is checked before each call of the model.
  const std::atomic<bool>* cancelled = nullptr;
};

enum class Ending : uint8_t { Stop, MaxTokens, ContextFull, Cancelled };
/// "stop", "max-tokens", "context-full" or "cancelled"
std::string_view toString(Ending ending);

/// It keeps its cache from one prompt to the next, and reads only what is new. So for a conversation, give the whole
/// of it as each prompt.
class Generator {
 public:
  /// See `LanguageModel`.
  explicit Generator(Session& session) : model_(session) {}

  const LanguageModel& model() const { return model_; }

  /// Refuses a prompt that is empty, leaves no room in the context, or has a token that the model lacks.
  void start(std::vector<Token> prompt, GenerateOptions options = {});
  /// Reads one piece of the prompt, and tells whether more is left. `next` reads whatever this has not.
  bool readPrompt();
  /// Empty once it has ended. A stop token is the last that it gives.
  std::optional<Token> next();

  /// Empty while it goes on.
  std::optional<Ending> ending() const { return ending_; }
  /// The prompt, and then what has been generated.
  std::span<const Token> tokens() const { return tokens_; }
  /// How many tokens of the prompt were in the cache already.
  size_t reusedTokens() const { return reusedTokens_; }

 private:
  bool isStop(Token token) const;

  LanguageModel model_;
  GenerateOptions options_;
  std::vector<Token> tokens_;
  size_t promptLength_ = 0, reusedTokens_ = 0;
  std::optional<Ending> ending_ = Ending::MaxTokens;
};

}  // namespace ptec
