// The one exception type, and the source locations that it points at.
#pragma once

#include <exception>
#include <memory>

#include "ptec/support/text.h"

namespace ptec {

/// Where in the user's model something came from. `file` is never an absolute path.
struct Location {
  std::string node;
  std::string op;
  std::string module;
  std::string file;
  int64_t line = 0;
};
using Loc = std::shared_ptr<const Location>;

/// "aten::conv2d in features.0 (model.py:12)"
std::string toString(const Location& location);

enum class Code : uint8_t {
  Usage,        ///< A wrong command line or API call.
  Io,           ///< A file could not be read or written.
  Format,       ///< A file is damaged or of the wrong kind.
  Unsupported,  ///< A valid model that ptec cannot convert or run.
  Shape,        ///< An operator's arguments do not fit together.
  Input,        ///< A call's inputs do not fit the program.
  Execution,    ///< A kernel or delegate failed on the data.
  Memory,
  Mismatch,  ///< Verification found different results.
  Internal,  ///< A fault in ptec.
};
std::string_view toString(Code code);

class Error : public std::exception {
 public:
  Error(Code code, std::string message) : code(code), message(std::move(message)) {}

  const char* what() const noexcept override { return message.c_str(); }
  /// The message, then its location and notes on lines of their own.
  std::string describe() const;

  Code code;
  std::string message;
  Loc where;
  std::vector<std::string> notes;
};

[[noreturn]] void failErased(Code code, fmt::string_view pattern, fmt::format_args arguments);

template <class... T>
[[noreturn]] void fail(Code code, fmt::format_string<T...> pattern, T&&... arguments) {
  failErased(code, pattern, fmt::make_format_args(arguments...));
}

template <class... T>
void require(bool holds, Code code, fmt::format_string<T...> pattern, T&&... arguments) {
  if (!holds) [[unlikely]]
    failErased(code, pattern, fmt::make_format_args(arguments...));
}

/// Runs `body`, and points any error that has no location yet at `where`.
template <class Body>
decltype(auto) locate(const Loc& where, Body body) {
  try {
    return body();
  } catch (Error& error) {
    if (!error.where) error.where = where;
    throw;
  }
}

/// Gathers refusals so that the user sees all of them at once.
class Problems {
 public:
  void add(Error error);
  bool empty() const { return distinct_.empty(); }
  void throwIfAny() const;

 private:
  struct Entry {
    Error first;
    int repeats = 0;
  };
  std::vector<Entry> distinct_;
};

}  // namespace ptec
