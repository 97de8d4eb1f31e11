// Finds the input that a guard's term is about.
#pragma once

#include "compiler/import/graph_reader.h"
#include "compiler/import/guards.h"

namespace ptec {

class GuardInputs {
 public:
  /// `arguments` has the serialized argument of each leaf of the user's inputs, which `reader` has added.
  GuardInputs(Json graphModule, std::vector<Json> arguments, GraphReader& reader);

  GuardOperand resolve(const GuardTerm& term) const;

 private:
  using Path = std::vector<std::string>;
  size_t leafAt(const Path& path) const;

  std::vector<Json> arguments_;
  std::vector<std::string> names_;
  std::vector<Path> paths_;
  GraphReader& reader_;
};

}  // namespace ptec
