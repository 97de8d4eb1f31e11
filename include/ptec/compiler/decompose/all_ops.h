// The table of all operators, and what a row of your own can use.
#pragma once

#include "ptec/compiler/ir/builder.h"
#include "ptec/ops/infer.h"

namespace ptec {

/// Every operator that ptec knows.
const OpTable& allOps();
/// Fills a table of your own, to which you can then add rows.
void addAllOps(OpTable& table);

/// Refuses a use of an operator that ptec cannot convert.
template <class... T>
void supportOnly(bool holds, fmt::format_string<T...> pattern, T&&... arguments) {
  require(holds, Code::Unsupported, pattern, std::forward<T>(arguments)...);
}

/// A decomposition that gives its first argument.
inline Vals identity(Call& c) { return c.input(); }

}  // namespace ptec
