// A graph runs as a list of steps. Each is one of XNNPACK's operators, or a kernel of ours for one or more nodes.
#pragma once

#include "cpu/graph.h"
#include "runtime/delegate.h"

namespace ptec::xnn::run {

/// Every value of a graph, at its present sizes.
using Tensors = std::span<const Tensor>;

class Step {
 public:
  Step(std::string name, std::vector<int> inputs, std::vector<int> outputs)
      : name(std::move(name)), inputs(std::move(inputs)), outputs(std::move(outputs)) {}
  Step(const Step&) = delete;
  virtual ~Step() = default;

  /// A pattern is matched on the largest sizes, and may not hold at others. Then `fallback` runs instead.
  virtual bool fits(Tensors /*tensors*/) const { return true; }
  /// Called when the sizes have changed and been checked, unless the result is empty. Returns the scratch bytes needed.
  virtual uint64_t prepare(Tensors tensors) = 0;
  virtual void run(Tensors tensors, void* scratch) = 0;

  std::string name;
  /// The values that it reads and writes at run time, which leaves out the weights that it has packed.
  std::vector<int> inputs, outputs;
  /// Runs the pattern's last node alone.
  std::unique_ptr<Step> fallback;
};
using StepPtr = std::unique_ptr<Step>;

}  // namespace ptec::xnn::run
