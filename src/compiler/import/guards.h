// The exporter's assumptions about the inputs. A model that branched on one is right only where it holds.
#pragma once

#include "compiler/import/guard_syntax.h"
#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// What a term stands for in the graph.
struct GuardOperand {
  /// As the user would write it: "batch.ids.shape[1]".
  std::string name;
  /// None if it describes only the memory around the example, of which a call has no equivalent.
  Arg value;
};

/// Adds a run-time check for each guard that the ranges do not prove. A guard that cannot be expressed becomes a
/// refusal, which is reported with the model's other problems.
void addGuards(Graph& graph, std::span<const std::string_view> guards,
               FunctionRef<GuardOperand(const GuardTerm&)> resolve);

}  // namespace ptec
