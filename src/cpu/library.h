#pragma once

#include "cpu/step.h"

namespace ptec::xnn::run {

/// XNNPACK itself, with the one workspace and the one cache of packed weights that a program's steps share.
class Library {
 public:
  explicit Library(const LoadContext& context);
  ~Library();

  /// Runs `node` as a graph of its own. `quantize` is the node that makes its input, if that is quantized by row.
  StepPtr makeStep(const Graph& graph, const Node& node, const Node* quantize);

  struct Shared;

 private:
  std::unique_ptr<Shared> shared_;
};

}  // namespace ptec::xnn::run
