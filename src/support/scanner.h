#pragma once

#include "ptec/support/error.h"
#include "ptec/support/limits.h"

namespace ptec {

/// A cursor for small hand-written grammars. Skips white space and `//` comments between tokens.
class Scanner {
 public:
  /// `what` names the text in messages.
  Scanner(std::string_view text, std::string_view what) : text_(text), what_(what) {}

  bool atEnd();
  /// The next character, or 0 at the end.
  char peek();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Letters, digits, underscores and any of `extra`. Empty if there are none.
  std::string_view word(std::string_view extra = "");
  /// Like `accept`, but only a whole word matches.
  bool acceptWord(std::string_view wanted);
  int64_t integer();
  /// A string in single or double quotes, with backslash escapes.
  std::string quoted();

  /// Calls `item` for each comma-separated item up to and including `close`.
  void list(std::string_view close, auto item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  /// Runs one level of a recursive rule, refusing text that nests deep enough to exhaust the stack.
  decltype(auto) nested(auto rule) {
    limitNesting(++depth_, what_);
    decltype(auto) result = rule();
    --depth_;
    return result;
  }

  size_t position() const { return at_; }
  void rewind(size_t position) { at_ = position; }
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  void skipSpace();

  std::string_view text_, what_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace ptec
