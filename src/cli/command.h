// What a command declares.
#pragma once

#include "options/option.h"
#include "service/host.h"

namespace ptec {

/// One use of a command. Its options are set, and then it runs.
class Command {
 public:
  explicit Command(Host& host) : host_(host) {}
  Command(const Command&) = delete;
  virtual ~Command() = default;

  /// The rows of its request, and those that only a command line needs, such as the paths of its outputs.
  virtual Options options() = 0;
  /// What the help says after the options.
  virtual std::string moreHelp() const { return ""; }
  /// Throws to fail: `Code::Usage` exits with 2, any other code with 1.
  virtual void run(std::span<const std::string> operands) = 0;

 protected:
  Host& host_;
};

struct CommandInfo {
  std::string_view name;
  /// "MODEL PROGRAM": one word for each operand. A last word that ends in "..." takes one or more.
  std::string_view operands;
  std::string_view summary;
  std::unique_ptr<Command> (*make)(Host&);
};

template <class Derived>
std::unique_ptr<Command> makeCommand(Host& host) {
  return std::make_unique<Derived>(host);
}

/// Each prints one line, in which text from a model cannot drive the terminal.
template <class... T>
void print(Host& host, fmt::format_string<T...> pattern, T&&... arguments) {
  host.writeOutput(printable(format(pattern, std::forward<T>(arguments)...)) + '\n');
}

template <class... T>
void printNote(Host& host, fmt::format_string<T...> pattern, T&&... arguments) {
  host.writeError(printable("note: " + format(pattern, std::forward<T>(arguments)...)) + '\n');
}

}  // namespace ptec
