// The exporter's assumptions about input sizes, such as `L['x'].size()[0] % 2 == 0`. A model that branched on
// one is right only where it holds.
#pragma once

#include "support/sym.h"

namespace ptec {

struct Guard {
  /// "eq", "ne", "lt", "le", "gt" or "ge", as in Python's operator module.
  std::string_view comparison;
  Sym left, right;

  bool alwaysHolds() const;
};

/// Nothing unless `code` compares two integer expressions. `sizeOf` gets an input's name in the graph, and a dim.
std::optional<Guard> parseGuard(std::string_view code, FunctionRef<Sym(const std::string&, int64_t)> sizeOf);

}  // namespace ptec
