#include "cli/calls.h"
#include "cli/commands.h"
#include "llm/generation/generation_options.h"

namespace ptec {
namespace {

/// "1,2,3", also with the spaces and brackets of a list that Python printed.
std::vector<Token> parseIds(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<Token> ids;
  for (std::string_view word : split(text, ",")) {
    require(parseNumber(trim(word), ids.emplace_back()), Code::Usage,
            "--ids takes numbers between commas, such as 1,2,3, and `{}` is not one", trim(word));
  }
  return ids;
}

/// Generated code may be indented with tabs.
std::string printableWithTabs(std::string_view text) { return join(split(text, "\t"), "\t", printable); }

class GenerateCommand final : public Command {
 public:
  using Command::Command;

  Options options() override {
    Options own{
        {.name = "prompt", .field = &prompt_, .placeholder = "TEXT", .help = "continue this text"},
        {.name = "chat", .field = &chat_, .placeholder = "TEXT", .help = "reply to this message, as a chat model"},
        {.name = "system", .field = &system_, .placeholder = "TEXT", .help = "the instructions before --chat"},
        {.name = "ids", .field = &ids_, .placeholder = "1,2,3", .help = "continue these tokens"},
        {.name = "json", .field = &printsJson_, .help = "print JSON, with the new tokens' ids and text"},
    };
    return joined({own, optionsOf(generation_), optionsOf(load_)});
  }

  void run(std::span<const std::string> operands) override {
    require(prompt_.has_value() + chat_.has_value() + ids_.has_value() == 1, Code::Usage,
            "give one of --prompt, --chat and --ids");
    require(chat_ || !system_, Code::Usage, "only --chat takes --system");
    Session session = loadSession(operands[0], load_, /*allowsNativeCode=*/false, host_);
    Generator generator(session);
    std::map<std::string, Blob> textFiles = session.textFiles();
    if (!textFiles.empty()) tokenizer_ = host_.loadTokenizer(textFiles);
    if (!ids_) requireTokenizer(operands[0], /*programHasOne=*/!textFiles.empty());

    generator.start(promptTokens(), generation_);
    while (std::optional<Token> token = generator.next()) {
      generated_.push_back(*token);
      show(tokenizer_ ? tokenizer_->decode(*token) : format("{}{}", generated_.size() > 1 ? "," : "", *token));
    }
    if (tokenizer_) show(tokenizer_->finish());
    Ending ending = generator.ending().value();
    host_.writeOutput(printsJson_ ? asJson(ending) + '\n' : "\n");
    if (ending == Ending::ContextFull) {
      printNote(host_, "the context of {} tokens is full; for more, convert the model with a larger --max-context",
                generator.model().maxContext());
    }
  }

 private:
  void requireTokenizer(const std::string& path, bool programHasOne) const {
    require(programHasOne, Code::Unsupported,
            "{} has no tokenizer; give --ids, or convert from a folder that has tokenizer.json (for a .pt2, add "
            "--tokenizer FOLDER)",
            path);
    require(tokenizer_ != nullptr, Code::Unsupported,
            "the native ptec has no tokenizer, so it takes only --ids. Text works in `python -m ptec generate`, after "
            "`pip install tokenizers jinja2`, and in the npm package's command line, "
            "`node build/wasm/package/bin/ptec.js generate`");
  }

  std::vector<Token> promptTokens() const {
    if (ids_) return parseIds(*ids_);
    if (prompt_) return tokenizer_->encode(*prompt_);
    std::vector<ChatMessage> messages;
    if (system_) messages.push_back({"system", *system_});
    messages.push_back({"user", chat_.value()});
    return tokenizer_->encodeChat(messages);
  }

  void show(const std::string& piece) {
    text_ += piece;
    if (!printsJson_) host_.writeOutput(printableWithTabs(piece));
  }

  std::string asJson(Ending ending) const {
    JsonWriter out;
    out.object([&] {
      out.key("ids").array(generated_);
      if (tokenizer_) {
        out.field("text", text_);
      } else {
        out.key("text").raw("null");
      }
      out.field("ending", toString(ending));
    });
    return out.text();
  }

  std::optional<std::string> prompt_, chat_, system_, ids_;
  bool printsJson_ = false;
  GenerateOptions generation_;
  LoadOptions load_{.threads = defaultThreadCount(host_)};

  std::unique_ptr<Tokenizer> tokenizer_;
  std::vector<Token> generated_;
  std::string text_;
};

}  // namespace

CommandInfo generateCommand() {
  return {"generate", "PROGRAM", "Generate text with a language model's .pte", makeCommand<GenerateCommand>};
}

}  // namespace ptec
