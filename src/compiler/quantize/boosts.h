// A trained transformer has a few channels that are many times larger than the rest, and they multiply the rounding
// errors of their weights. Without any data, the gains of the norm before a layer show which they are. Such a channel
// is divided by a *boost* and its weights are multiplied by it, so that those are rounded more finely.
#pragma once

#include <unordered_map>

#include "compiler/quantize/selection.h"

namespace ptec {

class Boosts {
 public:
  /// Boosts nothing.
  Boosts() = default;
  /// For int4 layers and heads.
  Boosts(const Graph& graph, const Selection& selection);

  /// One for each column of the layer's weight, or none at all. An embedding has those of the head that shares its
  /// table.
  std::vector<float> of(const Node& layer) const;

 private:
  /// By the identity of the weight.
  std::unordered_map<std::string_view, std::vector<float>> byWeight_;
};

}  // namespace ptec
