#pragma once

#include <map>
#include <span>

#include "ptec/support/type.h"

namespace ptec {

/// A maximum or a minimum for dynamic dims.
struct DimLimit {
  enum class End : uint8_t { Max, Min };

  /// An input's dim ("x:1"), every dynamic dim of an input ("x"), or for a maximum a symbol ("u0").
  /// If empty, every input dim that has no maximum, or whose minimum may be one of PyTorch's defaults.
  std::string name;
  int64_t size = 0;
  End end = End::Max;
  /// Set when the name is found, in any of the files being converted.
  bool matched = false;
};

/// The names and shapes of a user's inputs.
using InputShapes = std::vector<std::pair<std::string, Shape>>;

/// The maximum that `limits` give each symbol.
std::map<std::string, int64_t> symbolMaxima(std::span<DimLimit> limits, const InputShapes& inputs,
                                            FunctionRef<bool(const std::string&)> isSymbol);
/// The minimum that `limits` give each symbol of the inputs. Refuses to lower one that the graph may rely on.
std::map<std::string, int64_t> symbolMinima(std::span<DimLimit> limits, const InputShapes& inputs);

}  // namespace ptec
