// XNNPACK trusts the shapes that it is given, so every node's are checked here first.
#include "cpu/graph.h"
#include "ops/infer.h"

namespace ptec::xnn::run {
namespace {

/// Broadcasts `a` and `b`, leaving out their last `skipped` dims.
Dims broadcastSizes(const Dims& a, const Dims& b, int skipped) {
  int rank = std::max(a.size(), b.size());
  Dims sizes;
  for (int fromEnd = rank; fromEnd > skipped; --fromEnd) {
    int64_t x = fromEnd <= a.size() ? a[a.size() - fromEnd] : 1, y = fromEnd <= b.size() ? b[b.size() - fromEnd] : 1;
    check(x == y || x == 1 || y == 1, "the shapes {} and {} cannot be broadcast together", a, b);
    sizes.push_back(x == 1 ? y : x);
  }
  return sizes;
}

int64_t positions(int64_t size, const Window& w, bool transposed) {
  constexpr int64_t kLargest = 1 << 24;
  check(std::min({w.kernel, w.stride, w.dilation}) > 0 &&
            std::max({w.kernel, w.stride, w.dilation, w.before, w.after, w.extra}) < kLargest,
        "a window has the kernel {}, stride {} and dilation {}", w.kernel, w.stride, w.dilation);
  int64_t room = transposed ? (size - 1) * w.stride + w.span() + w.extra - w.before - w.after - 1
                            : size + w.before + w.after - w.span();
  check(room >= 0 && size > 0, "a window of {} does not fit an image of size {}", w.span(), size);
  return (transposed ? room : room / w.stride) + 1;
}

Dims windowSizes(const Node& node, const Dims& input, int64_t channels) {
  bool transposed = node.kind == Operation::TransposedConvolution;
  return {input[0], positions(input[1], node.rows, transposed), positions(input[2], node.columns, transposed),
          channels};
}

void checkBias(const Node& node, std::span<const Tensor> values, int64_t channels) {
  check(node.inputs.size() < 3 || values[node.inputs[2]].numel() == channels, "a bias must have {} entries", channels);
}

Dims convolutionSizes(const Node& node, std::span<const Tensor> values) {
  const Dims &input = values[node.inputs[0]].sizes, &filter = values[node.inputs[1]].sizes;
  int64_t channels = Dims{node.groups, node.groupOutputs}.product();
  Dims wanted = node.kind == Operation::DepthwiseConvolution
                    ? Dims{1, node.rows.kernel, node.columns.kernel, channels}
                    : Dims{channels, node.rows.kernel, node.columns.kernel, node.groupInputs};
  check(filter == wanted && filter.product() > 0 && input[3] == Dims{node.groups, node.groupInputs}.product() &&
            (node.kind != Operation::DepthwiseConvolution || node.groupInputs == 1),
        "the filter {} does not fit the image {}", filter, input);
  checkBias(node, values, channels);
  return windowSizes(node, input, channels);
}

Dims fullyConnectedSizes(const Node& node, std::span<const Tensor> values) {
  Dims sizes = values[node.inputs[0]].sizes;
  const Dims& filter = values[node.inputs[1]].sizes;
  int in = (node.flags & TransposedWeights) != 0 ? 0 : 1;
  check(!sizes.empty() && filter.size() == 2 && filter.product() > 0 && filter[in] == sizes.back(),
        "the weights {} do not fit the input {}", filter, sizes);
  checkBias(node, values, filter[1 - in]);
  sizes[sizes.size() - 1] = filter[1 - in];
  return sizes;
}

Dims productSizes(const Node& node, const Dims& a, const Dims& b) {
  int swap = (node.flags & TransposedWeights) != 0 ? 1 : 0;
  check(a.size() >= 2 && b.size() >= 2 && a.back() == b[b.size() - 2 + swap] && node.flags <= TransposedWeights,
        "the matrices {} and {} cannot be multiplied", a, b);
  Dims sizes = broadcastSizes(a, b, 2);
  sizes.push_back(a[a.size() - 2]);
  sizes.push_back(b[b.size() - 1 - swap]);
  return sizes;
}

Dims reshapedSizes(Dims sizes, const Dims& input) {
  if (int64_t* rest = std::ranges::find(sizes, 0); rest != sizes.end()) {
    *rest = 1;
    *rest = input.product() / std::max<int64_t>(sizes.product(), 1);
  }
  check(sizes.size() <= kMaxDims && sizes.product() == input.product(), "{} cannot be reshaped to {}", input, sizes);
  return sizes;
}

Dims transposedSizes(const Dims& permutation, const Dims& input) {
  Dims sizes;
  for (int64_t dim : permutation) {
    if (dim < input.size() && std::ranges::count(permutation, dim) == 1) sizes.push_back(input[dim]);
  }
  check(sizes.size() == permutation.size() && sizes.size() == input.size(), "{} cannot be permuted by {}", input,
        permutation);
  return sizes;
}

Dims paddedOrSlicedSizes(const Node& node, Dims sizes) {
  check(node.offsets.size() == sizes.size() && node.sizes.size() == sizes.size(), "{} has the wrong rank for a {}",
        sizes, EnumNameOperation(node.kind));
  for (int d = 0; d < sizes.size(); ++d) {
    if (node.kind == Operation::Pad) {
      sizes[d] += node.offsets[d] + node.sizes[d];
      continue;
    }
    int64_t length = node.sizes[d] == 0 ? sizes[d] : node.sizes[d];
    check(node.offsets[d] + length <= sizes[d], "a slice of {} at {} lies outside a dim of size {}", length,
          node.offsets[d], sizes[d]);
    sizes[d] = length;
  }
  return sizes;
}

Dims concatenatedSizes(const Node& node, std::span<const Tensor> values) {
  Dims sizes = values[node.inputs[0]].sizes;
  check(!sizes.empty(), "numbers cannot be concatenated");
  int axis = wrapDim(node.sizes[0], sizes.size());
  sizes[axis] = 0;
  for (int input : node.inputs) {
    Dims part = values[input].sizes;
    sizes[axis] = part[axis] += sizes[axis];
    check(part == sizes, "{} cannot be concatenated along dim {} with the others", values[input].sizes, axis);
  }
  return sizes;
}

Dims pooledSizes(const Node& node, const Dims& input) {
  check(input.size() >= 3, "{} is not an image", input);
  Dims sizes;
  for (int d = 0; d < input.size(); ++d) {
    bool isPooled = d == input.size() - 3 || d == input.size() - 2;
    if (!isPooled || (node.flags & KeepDims) != 0) sizes.push_back(isPooled ? 1 : input[d]);
  }
  return sizes;
}

}  // namespace

Dims resultSizes(const Node& node, std::span<const Tensor> values) {
  using enum Operation;
  const Dims& input = values[node.inputs[0]].sizes;
  auto checkImage = [&] { check(input.size() == 4, "{} is not a batch of images", input); };
  switch (node.kind) {
    case Convolution:
    case DepthwiseConvolution:
    case TransposedConvolution: return checkImage(), convolutionSizes(node, values);
    case MaxPool:
    case AveragePool:
    case ArgMaxPool: return checkImage(), windowSizes(node, input, input[3]);
    case ResizeBilinear: return checkImage(), Dims{input[0], node.sizes[0], node.sizes[1], input[3]};
    case GlobalAveragePool: return pooledSizes(node, input);
    case FullyConnected: return fullyConnectedSizes(node, values);
    case BatchMatrixMultiply: return productSizes(node, input, values[node.inputs[1]].sizes);
    case Reshape: return reshapedSizes(node.sizes, input);
    case Transpose: return transposedSizes(node.sizes, input);
    case Pad:
    case Slice: return paddedOrSlicedSizes(node, input);
    case Concatenate2:
    case Concatenate3:
    case Concatenate4:
    case Concatenate5: return concatenatedSizes(node, values);
    default: return node.inputs.size() == 2 ? broadcastSizes(input, values[node.inputs[1]].sizes, 0) : input;
  }
}

}  // namespace ptec::xnn::run
