// The IR as text, for tests, dumps and `ptec opt`. docs/architecture.md shows the syntax.
#pragma once

#include <map>

#include "ptec/compiler/ir/method.h"

namespace ptec {

struct PrintOptions {
  /// Larger constants are printed as `...`, which parses but cannot be loaded.
  int64_t maxElements = 64;
  /// Ends each line with a comment that says where it came from.
  bool locations = false;
};

std::string print(const Method& method, const PrintOptions& options = {});
std::string print(const Model& model, const PrintOptions& options = {});

/// Reads what `print` writes. Result types may be left out, and are then inferred. `name` is for messages.
/// `maxima` lower the maxima of symbols, and `minima` replace their minima.
Model parseModel(std::string_view text, std::string_view name, const OpTable& ops,
                 const std::map<std::string, int64_t>& maxima = {}, const std::map<std::string, int64_t>& minima = {});

std::string_view toString(Role role);

}  // namespace ptec
