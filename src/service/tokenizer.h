// Text as a language model's tokens, and back. Only JavaScript and Python have the libraries, so
// a `Host` provides it.
#pragma once

#include "ptec/llm/language_model.h"

namespace ptec {

struct ChatMessage {
  std::string role, content;
};

class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  /// The text that `decode` gives afterwards is a continuation of this.
  virtual std::vector<Token> encode(std::string_view text) = 0;
  /// Applies the chat template, so that the model's reply comes next.
  virtual std::vector<Token> encodeChat(std::span<const ChatMessage> messages) = 0;
  /// The whole characters that one more token completes.
  virtual std::string decode(Token token) = 0;
  /// Whatever `decode` has held back.
  virtual std::string finish() = 0;
};

}  // namespace ptec
