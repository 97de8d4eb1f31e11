// `python -m ptec`. Unlike the native command line, it has a tokenizer.
#include "cli/command_line.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "native_host.h"

namespace ptec::python {
namespace {

/// Calls Python, whose refusal the command line then shows like any other.
template <class... Arguments>
nb::object callPython(nb::handle function, const Arguments&... arguments) {
  try {
    return function(arguments...);
  } catch (const nb::python_error& error) {
    fail(Code::Unsupported, "{}", nb::str(error.value()).c_str());
  }
}

/// `_CommandLineText` of __main__.py is the other side.
class PythonTokenizer final : public Tokenizer {
 public:
  explicit PythonTokenizer(nb::object text) : text_(std::move(text)) {}

  std::vector<Token> encode(std::string_view text) override {
    return nb::cast<std::vector<Token>>(callPython(text_.attr("encode"), toBytes(text)));
  }
  std::vector<Token> encodeChat(std::span<const ChatMessage> messages) override {
    nb::list pairs;
    for (const auto& [role, content] : messages) pairs.append(nb::make_tuple(role, toBytes(content)));
    return nb::cast<std::vector<Token>>(callPython(text_.attr("encode_chat"), pairs));
  }
  std::string decode(Token token) override { return nb::cast<std::string>(text_.attr("decode")(token)); }
  std::string finish() override { return nb::cast<std::string>(text_.attr("finish")()); }

 private:
  nb::object text_;
};

class PythonHost final : public NativeHost {
 public:
  explicit PythonHost(nb::handle loadText) : loadText_(loadText) {}

  std::unique_ptr<Tokenizer> loadTokenizer(const std::map<std::string, Blob>& files) override {
    nb::dict contents;
    for (const auto& [name, file] : files) contents[name.c_str()] = toBytes(file.text());
    nb::object text = callPython(loadText_, contents);
    return text.is_none() ? nullptr : std::make_unique<PythonTokenizer>(std::move(text));
  }

 private:
  nb::handle loadText_;
};

}  // namespace

void bindCommandLine(nb::module_& module) {
  module.def("command_line", [](const nb::list& arguments, nb::handle loadText) {
    std::vector<std::string> words;
    for (nb::handle argument : arguments) words.push_back(fromBytes(argument));
    PythonHost host(loadText);
    return runCommandLine(words, host);
  });
}

}  // namespace ptec::python
