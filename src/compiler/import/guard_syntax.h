// The exporter's assumptions are Python expressions, such as `L['x'].size()[0] % 2 == 0`. This reads them.
#pragma once

#include "ptec/ops/arg.h"

namespace ptec {

/// Something about an input that a guard reads: `L['batch']['ids'].size()[1]`.
struct GuardTerm {
  enum class Kind : uint8_t { Value, Size, Stride, Offset };

  /// The keys, positions and field names that lead to the input: "batch", "ids".
  std::vector<std::string> path;
  Kind kind = Kind::Value;
  int64_t dim = 0;
  /// It is about the tensor of which the example was a view.
  bool ofBase = false;
  /// Its place in the guard's text.
  size_t begin = 0, end = 0;
};

/// Applies a function to the last `arity` values. It is named as in Python's modules: "floordiv", "le", "trunc".
struct GuardCall {
  std::string function;
  size_t arity = 0;
};

/// A number, a term or a call.
using GuardToken = std::variant<Arg, GuardTerm, GuardCall>;

/// The tokens of `code` in postfix order. Refuses anything but one whole expression.
std::vector<GuardToken> parseGuard(std::string_view code);

}  // namespace ptec
