// Local rewrites, applied until none fires.
#pragma once

#include "ptec/compiler/ir/builder.h"

namespace ptec {

struct Rule {
  std::string_view name;
  /// The operator that it looks at; empty for any.
  std::string_view op;
  /// Builds replacements for the node's results, or gives none to decline. New nodes take the node's place and
  /// location, and are looked at next; whatever becomes unused is removed.
  Vals (*apply)(const Node& node, Builder& b);
};

/// Rewrites `graph` and its bodies, except those of delegates. Fails, naming the rule, if one keeps firing.
void rewrite(Graph& graph, std::span<const Rule> rules);

}  // namespace ptec
