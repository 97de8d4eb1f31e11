// What our own float32 steps share: kernels, threads and packed weights.
#pragma once

#include <map>

#include "cpu/kernels/kernels.h"
#include "cpu/step.h"

namespace ptec::xnn::run {

constexpr size_t divideUp(size_t count, size_t size) { return (count + size - 1) / size; }

/// One way to run a graph on this processor.
struct Variant {
  const VectorKernels* kernels;
  /// If not, XNNPACK runs convolutions, matrix products and attention, except where its sums would be too long.
  bool hasOwnProducts = true;
};

/// The fastest first. There are at least two.
std::vector<Variant> supportedVariants();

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
  Engine(Variant variant, const LoadContext& context);

  /// Calls `task(index, thread)`, which must not throw, for each index below `count`.
  void parallel(size_t count, FunctionRef<void(size_t, size_t)> task) const;
  /// Cuts `count` items of `floats` elements each into parts that are worth a task, and calls `task(first, count)`.
  void parallelParts(size_t count, size_t floats, FunctionRef<void(size_t, size_t)> task) const;
  /// The largest magnitude among `count` floats, or NaN if there is one.
  float peak(const float* x, size_t count) const;

  /// Memory that lasts as long as the program.
  float* allocate(uint64_t count);
  /// `count` floats that `fill` makes from a constant, once for each constant and `form`, in all of a program's
  /// methods.
  const float* packed(const Value& constant, std::string form, uint64_t count, FunctionRef<void(float*)> fill);
  /// A constant's elements as they are.
  const float* plain(const Value& constant);
  /// The bias of a node that has `channels` results, or zeros.
  const float* biasOf(const Graph& graph, const Node& node, size_t channels);

  /// Rounds up to whole vectors.
  size_t padded(size_t count) const { return (count + kernels.lanes - 1) / kernels.lanes * kernels.lanes; }

  const VectorKernels& kernels;
  const bool hasOwnProducts;
  const size_t threads;

 private:
  LoadContext context_;
  std::map<std::tuple<SourcePtr, uint64_t, std::string>, const float*> packed_;
  std::vector<LargeBuffer> blocks_;
  uint64_t used_ = 0, total_ = 0;
};

/// The elements of a float32 constant, read from its file.
class Elements {
 public:
  explicit Elements(const Value& constant) : blob_(constant.contents.value().read().aligned(sizeof(float))) {}
  const float* data() const { return reinterpret_cast<const float*>(blob_.data()); }

 private:
  Blob blob_;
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
  Activation activation;
  /// " + Add + Silu"
  std::string name;
};

}  // namespace ptec::xnn::run
