#include "js_tokenizer.h"

#include "files.h"
#include "imports.h"
#include "support/json.h"

namespace ptec {
namespace {

JsonDocument askTokenizer(std::string_view action, FunctionRef<void(JsonWriter&)> writeArgument) {
  JsonWriter request;
  request.object([&] {
    request.field("action", action);
    writeArgument(request.key("argument"));
  });
  return {readText(checkedIo(js::tokenize(request.text().data(), request.text().size()))), "the tokenizer's reply"};
}

std::vector<Token> tokensIn(const JsonDocument& reply) {
  std::vector<Token> tokens;
  for (Json token : reply.root().items()) tokens.push_back(token.integer());
  return tokens;
}

class JsTokenizer final : public Tokenizer {
 public:
  std::vector<Token> encode(std::string_view text) override {
    return tokensIn(askTokenizer("encode", [&](JsonWriter& out) { out.value(text); }));
  }
  std::vector<Token> encodeChat(std::span<const ChatMessage> messages) override {
    return tokensIn(askTokenizer("encodeChat", [&](JsonWriter& out) {
      out.objects(messages, [&](const ChatMessage& message) {
        out.field("role", message.role);
        out.field("content", message.content);
      });
    }));
  }
  std::string decode(Token token) override {
    return std::string(askTokenizer("decode", [&](JsonWriter& out) { out.value(token); }).root().string());
  }
  std::string finish() override {
    return std::string(askTokenizer("finish", [](JsonWriter& out) { out.raw("null"); }).root().string());
  }
};

}  // namespace

std::unique_ptr<Tokenizer> loadJsTokenizer(const std::map<std::string, Blob>& files) {
  askTokenizer("load", [&](JsonWriter& out) {
    out.object([&] {
      for (const auto& [name, contents] : files) out.field(name, contents.text());
    });
  });
  return std::make_unique<JsTokenizer>();
}

}  // namespace ptec
