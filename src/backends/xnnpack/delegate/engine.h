// What our own float32 steps share: kernels, threads and packed weights.
#pragma once

#include <map>

#include "backends/xnnpack/delegate/step.h"
#include "backends/xnnpack/delegate/vector/kernels.h"

namespace ptec::xnn::run {

/// The kernels that this processor can run, the fastest first. With none, XNNPACK runs everything.
std::vector<const VectorKernels*> supportedKernels();

/// Memory for something large and long-lived, on huge pages where the system has them.
class LargeBuffer {
 public:
  explicit LargeBuffer(uint64_t size);
  uint8_t* data() const { return start_; }
  uint64_t size() const { return size_; }

 private:
  Buffer memory_;
  uint8_t* start_;
  uint64_t size_;
};

class Engine {
 public:
  Engine(const VectorKernels& kernels, const LoadContext& context);

  /// Calls `task(index, thread)`, which must not throw, for each index below `count`.
  void parallel(size_t count, FunctionRef<void(size_t, size_t)> task) const;

  /// `count` floats that `fill` makes from a constant, once for each constant and `form`, in all of a program's
  /// methods.
  const float* packed(const Value& constant, std::string form, uint64_t count,
                      FunctionRef<void(const float* elements, float* packed)> fill);
  /// A constant's elements as they are.
  const float* plain(const Value& constant);
  /// The bias of a node that has `channels` results, or zeros.
  const float* biasOf(const Graph& graph, const Node& node, size_t channels);

  /// Rounds up to whole vectors.
  size_t padded(size_t count) const { return (count + kernels.lanes - 1) / kernels.lanes * kernels.lanes; }

  const VectorKernels& kernels;
  const size_t threads;

 private:
  float* allocate(uint64_t count);

  LoadContext context_;
  std::map<std::tuple<SourcePtr, uint64_t, std::string>, const float*> packed_;
  std::vector<LargeBuffer> blocks_;
  uint64_t used_ = 0, total_ = 0;
};

/// The nodes that follow a convolution or a product, and are applied to its sums before they are stored.
struct Epilogue {
  /// For the results from `offset` on, of which the first is in channel `channel`.
  static Finish at(Finish whole, size_t offset, size_t channel);
  /// Refuses an addend that turns out to need broadcasting against the value `sums`.
  void check(Tensors tensors, int sums) const;
  Finish finish(Tensors tensors, const float* bias) const;
  /// `input`, and the addend if there is one.
  std::vector<int> inputsWith(int input) const;

  int output;
  std::optional<int> addend;
  float min = -kUnbounded, max = kUnbounded;
  Activation activation = Activation::None;
  /// " + Add + Silu"
  std::string name;
};

// Each of these takes a float32 node with constant weights, and gives null if it is not the kind that it does.
StepPtr makeProductStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);
StepPtr makeWinogradStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);
StepPtr makeDepthwiseStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);

StepPtr makeActivationStep(Engine& engine, Activation activation, int input, int output);

}  // namespace ptec::xnn::run
