#include "ptec/llm/generator.h"

#include <cmath>

#include "llm/generation/sampling.h"

namespace ptec {
namespace {

void checkGenerateOptions(const GenerateOptions& options) {
  require(options.sampling.temperature >= 0 && std::isfinite(options.sampling.temperature), Code::Usage,
          "--temperature must be 0 or more, not {}", options.sampling.temperature);
  require(options.sampling.topP >= 0 && options.sampling.topP <= 1, Code::Usage, "--top-p must be from 0 to 1, not {}",
          options.sampling.topP);
  require(options.sampling.topK >= 0 && options.maxTokens >= 0, Code::Usage,
          "--top-k and --max-tokens cannot be negative");
}

void checkPrompt(std::span<const Token> prompt, const LanguageModel& model) {
  require(!prompt.empty(), Code::Input, "the prompt has no tokens, and the model needs one to go on from");
  require(std::ssize(prompt) < model.maxContext(), Code::Input,
          "the prompt has {} tokens, which fills this program's context of {}; shorten it, or convert the model with a "
          "larger --max-context",
          prompt.size(), model.maxContext());
  for (Token token : prompt) {
    require(token >= 0 && token < model.vocabularySize(), Code::Input,
            "the prompt has the token {}, but this model's are from 0 to {}; use the model's own tokenizer", token,
            model.vocabularySize() - 1);
  }
}

}  // namespace

std::string_view toString(Ending ending) {
  constexpr std::array kNames{"stop", "max-tokens", "context-full", "cancelled"};
  return kNames[static_cast<size_t>(ending)];
}

void Generator::start(std::vector<Token> prompt, GenerateOptions options) {
  checkGenerateOptions(options);
  checkPrompt(prompt, model_);
  tokens_ = std::move(prompt);
  options_ = std::move(options);
  promptLength_ = tokens_.size();
  size_t shared = std::ranges::mismatch(tokens_, model_.tokens()).in1 - tokens_.begin();
  // The last token is read in any case, for its logits.
  model_.rewindTo(std::min(shared, promptLength_ - 1));
  reusedTokens_ = model_.tokens().size();
  ending_ = options_.maxTokens == 0 ? std::optional(Ending::MaxTokens) : std::nullopt;
}

bool Generator::readPrompt() {
  if (!ending_ && options_.cancelled && options_.cancelled->load()) ending_ = Ending::Cancelled;
  auto unread = [&] { return tokens().subspan(model_.tokens().size()); };
  if (ending_ || unread().empty()) return false;
  model_.read(unread());
  return !unread().empty();
}

bool Generator::isStop(Token token) const {
  bool isOwn = !options_.ignoresStop && std::ranges::count(model_.stopTokens(), token) > 0;
  return isOwn || std::ranges::count(options_.stopTokens, token) > 0;
}

std::optional<Token> Generator::next() {
  while (readPrompt()) continue;
  if (ending_) return std::nullopt;
  try {
    tokens_.push_back(sample(model_.logits(), options_.sampling, std::ssize(tokens_)));
  } catch (const Error&) {
    model_.reset();
    throw;
  }
  if (isStop(tokens_.back())) {
    ending_ = Ending::Stop;
  } else if (static_cast<int64_t>(tokens_.size() - promptLength_) == options_.maxTokens) {
    ending_ = Ending::MaxTokens;
  } else if (std::ssize(tokens_) == model_.maxContext()) {
    ending_ = Ending::ContextFull;
  }
  return tokens_.back();
}

}  // namespace ptec
