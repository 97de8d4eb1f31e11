// Names for the leaves of PyTorch's tree specifications: "batch.ids", "scales.0", "last_hidden_state".
#pragma once

#include "support/json.h"

namespace ptec {

/// Each gives one name for each leaf. `graphModule` is the archive's, which holds the specifications.
std::vector<std::string> inputNames(Json graphModule);
std::vector<std::string> outputNames(Json graphModule);

/// The keys that lead to each leaf of the inputs, from the name of its parameter on. Unlike a name, a path spells a
/// dict's integer keys rather than their positions.
std::vector<std::vector<std::string>> inputPaths(Json graphModule);

/// The root module's `in_spec` or `out_spec`; empty if the archive has none.
std::string_view treeSpec(Json graphModule, std::string_view which);

}  // namespace ptec
