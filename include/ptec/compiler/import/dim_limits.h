#pragma once

#include <map>
#include <span>

#include "ptec/support/type.h"

namespace ptec {

/// A maximum for dynamic dims.
struct DimLimit {
  /// A symbol ("s0"), an input's dim ("x:1") or every dynamic dim of an input ("x").
  /// If empty, every input dim that has no maximum.
  std::string name;
  int64_t max = 0;
  /// Set when the name is found, in any of the files being converted.
  bool matched = false;
};

/// The names and shapes of a user's inputs.
using InputShapes = std::vector<std::pair<std::string, Shape>>;

/// The maximum that `limits` give each symbol.
std::map<std::string, int64_t> symbolMaxima(std::span<DimLimit> limits, const InputShapes& inputs,
                                            FunctionRef<bool(const std::string&)> isSymbol);

}  // namespace ptec
