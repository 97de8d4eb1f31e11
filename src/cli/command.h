// What a command declares, and the parsed words that it is given.
#pragma once

#include "service/host.h"

namespace ptec {

struct Option {
  /// "--threads"
  std::string_view name;
  /// What to call its value in the help; empty for a flag.
  std::string_view value;
  std::string_view help;
  bool repeats = false;
};

/// Every command takes it.
constexpr Option kLimitOption{"--limit", "NAME=N",
                              "change a limit: nesting, nodes, rank, inflation (MB) or allocation (MB)", true};

class Arguments;

struct Command {
  std::string_view name;
  /// "MODEL PROGRAM": one word for each operand. A last word that ends in "..." takes one or more.
  std::string_view operands;
  std::string_view summary;
  std::span<const Option> options;
  /// Throws to fail: `Code::Usage` exits with 2, any other code with 1.
  void (*run)(const Arguments&, Host&);
};

std::string helpFor(const Command& command);

class Arguments {
 public:
  struct Given {
    std::string_view option;
    std::string value;
  };

  /// Takes `--name value` and `--name=value` anywhere among the operands. Every word after `--` is an operand.
  Arguments(const Command& command, std::span<const std::string> words);

  const std::vector<std::string>& operands() const { return operands_; }
  /// Every option, in the order given.
  const std::vector<Given>& options() const { return given_; }

  bool has(std::string_view option) const { return !all(option).empty(); }
  std::vector<std::string> all(std::string_view option) const;
  std::string text(std::string_view option, std::string_view otherwise) const;
  std::string required(std::string_view option) const;
  /// A whole number from 1 to `limit`.
  int count(std::string_view option, int otherwise, int limit) const;

 private:
  std::vector<std::string> operands_;
  std::vector<Given> given_;
};

/// Each prints one line, in which text from a model cannot drive the terminal.
template <class... T>
void print(Host& host, fmt::format_string<T...> pattern, T&&... arguments) {
  host.writeOutput(printable(ptec::format(pattern, std::forward<T>(arguments)...)) + '\n');
}

template <class... T>
void printNote(Host& host, fmt::format_string<T...> pattern, T&&... arguments) {
  host.writeError(printable("note: " + ptec::format(pattern, std::forward<T>(arguments)...)) + '\n');
}

}  // namespace ptec
