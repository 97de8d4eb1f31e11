// An XnnpackBackend blob, decoded. Values are numbered by position, and each is written once, before it is read.
#pragma once

#include <schemas/xnnpack_generated.h>

#include "runtime/named_data.h"

namespace ptec::xnn::run {

using ptec::Tensor;

constexpr int kMaxDims = 6;
constexpr float kUnbounded = std::numeric_limits<float>::infinity();

/// Bits of `Node::flags`, as XNNPACK numbers them.
enum Flag : uint8_t {
  /// A fully connected layer's filter is [in, out]; a matrix product's right side is [..., n, k].
  TransposedWeights = 0x01,
  /// A resize puts its first pixel on the first of the image, as TensorFlow once did.
  AlignStarts = 0x04,
  AlignCorners = 0x08,
  KeepDims = 0x40,
};

struct Scaling {
  Quantization kind = Quantization::NONE;
  float scale = 1;
  int32_t zeroPoint = 0;
  /// float32s, or bfloat16s for `PerGroup`.
  Blob scales;
  int channelDim = 0, groupSize = 0, rowDims = 0;
};

struct Value {
  static constexpr int kInternal = -1;
  uint64_t bytes(const Dims& actual) const;

  DataType dtype = DataType::F32;
  /// Each at its largest.
  Dims sizes;
  Scaling scaling;
  std::optional<FileRange> contents;
  /// The position among the call's inputs and outputs.
  int argument = kInternal;
};

/// A convolution's or pool's geometry along one image dim.
struct Window {
  int64_t kernel = 1, stride = 1, dilation = 1, before = 0, after = 0, extra = 0;
  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

struct Node {
  bool isBounded() const { return min != -kUnbounded || max != kUnbounded; }
  int output() const { return outputs[0]; }

  Operation kind = Operation::NONE;
  /// For a node with weights: the input, the filter and, if there is one, the bias.
  std::vector<int> inputs, outputs;
  uint32_t flags = 0;
  float min = -kUnbounded, max = kUnbounded;
  Window rows, columns;
  int64_t groups = 1, groupInputs = 0, groupOutputs = 0;
  /// A permutation, a reshape's, resize's or slice's sizes, the padding after, or a concatenation's axis.
  Dims sizes;
  /// A slice's offsets, or the padding before.
  Dims offsets;
  /// ELU's alpha, leaky ReLU's slope, or the value to pad with.
  float factor = 0;
};

struct Graph {
  /// With no `weights`, constants are left without contents, which is enough to describe the graph.
  Graph(const FileRange& blob, const NamedData* weights);
  /// Turns into constants those of `constants` that a step can make use of at load: the numbers that patterns are
  /// recognised by, and the right sides of products, which are packed.
  void bindConstants(const std::map<size_t, TensorPlan>& constants, const NamedData& weights);
  /// Whether all of a node's inputs but the first are constants.
  bool hasConstantWeights(const Node& node) const;
  size_t inputCount() const { return values[outputs[0]].argument; }

  std::vector<Value> values;
  std::vector<Node> nodes;
  /// The values that are arguments of the call, in its order.
  std::vector<int> inputs, outputs;
};

/// Whether a node only gives its input another name or shape. These need no step: the two share their bytes.
inline bool isAlias(const Node& node) { return node.kind == Operation::Reshape || node.kind == Operation::Copy; }
bool isConvolution(Operation kind);
inline bool hasFilter(Operation kind) { return isConvolution(kind) || kind == Operation::FullyConnected; }

/// Checks the sizes that `values` holds for a node's inputs, and gives the sizes of its outputs.
Dims resultSizes(const Node& node, std::span<const Tensor> values);

}  // namespace ptec::xnn::run
