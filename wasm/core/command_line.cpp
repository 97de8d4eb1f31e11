#include "cli/command_line.h"

#include "files.h"
#include "imports.h"
#include "js_tokenizer.h"
#include "support/json.h"

namespace ptec {
namespace {

class JsHost final : public Host {
 public:
  SourcePtr open(const std::string& path) override {
    return sourceOf(checkedIo(js::open(path.data(), path.size())), path);
  }
  std::unique_ptr<OutputFile> create(const std::string& path) override {
    return outputOf(checkedIo(js::create(path.data(), path.size())));
  }
  Entry entryAt(const std::string& path) override { return static_cast<Entry>(js::entryAt(path.data(), path.size())); }
  std::string identityOf(const std::string& path) override {
    return readText(checkedIo(js::identityOf(path.data(), path.size())));
  }
  std::vector<std::string> list(const std::string& folder) override {
    std::string text = readText(checkedIo(js::list(folder.data(), folder.size())));
    if (text.empty()) return {};
    std::vector<std::string_view> names = split(text, "/");
    return {names.begin(), names.end()};
  }
  void makeFolder(const std::string& path) override { checkedIo(js::makeFolder(path.data(), path.size())); }
  void remove(std::span<const std::string> paths) override {
    for (const std::string& path : paths) checkedIo(js::remove(path.data(), path.size()));
  }

  void writeOutput(std::string_view text) override { checkedIo(js::print(1, text.data(), text.size())); }
  void writeError(std::string_view text) override { js::print(2, text.data(), text.size()); }

  double seconds() override { return js::seconds(); }
  int coreCount() override { return js::coreCount(); }
  std::optional<uint64_t> peakMemory() override { return static_cast<uint64_t>(js::peakMemory()); }

  std::unique_ptr<Tokenizer> loadTokenizer(const std::map<std::string, Blob>& files) override {
    return loadJsTokenizer(files);
  }
};

}  // namespace

/// `file` holds the words as a JSON array. Returns the exit status.
PTEC_EXPORT(commandLine) int ptecCommandLine(int file) {
  JsonDocument document(readText(file), "the command line");
  std::vector<std::string> words;
  for (Json word : document.root().items()) words.emplace_back(word.string());
  JsHost host;
  return runCommandLine(words, host);
}

}  // namespace ptec
