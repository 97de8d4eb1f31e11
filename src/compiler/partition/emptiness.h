// Delegation of tensors that may be empty, to a backend that cannot take an empty one.
//
// Such a backend gets only nodes whose result is empty exactly when an input is, and each of its calls holds nodes
// that become empty together. So a call either has no empty tensor, or has nothing to compute and is skipped.
#pragma once

#include <map>

#include "ptec/compiler/partition/target.h"

namespace ptec {

/// Sizes by their text. A tensor is empty exactly when one of its vanishing sizes is not positive.
using VanishingSizes = std::map<std::string, Sym>;

/// There are none if the tensor is never empty.
VanishingSizes vanishingSizes(const Type& type);

/// Refuses a node that would have something to compute although one of its tensors is empty.
Refusal refusesEmptiness(const Node& node);

/// Splits nodes that `refusesEmptiness` accepts into groups that become empty together. No group reads a later one.
std::vector<std::vector<Node*>> groupByEmptiness(std::span<Node* const> nodes);

}  // namespace ptec
