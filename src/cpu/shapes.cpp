#include "cpu/shapes.h"

#include "ptec/ops/infer.h"

namespace ptec::cpu {
namespace {

/// Broadcasts `a` and `b`, leaving out their last `skipped` dims.
Dims broadcastSizes(const Dims& a, const Dims& b, int skipped) {
  int rank = std::max(a.size(), b.size());
  Dims sizes;
  for (int fromEnd = rank; fromEnd > skipped; --fromEnd) {
    int64_t x = fromEnd <= a.size() ? a[a.size() - fromEnd] : 1;
    int64_t y = fromEnd <= b.size() ? b[b.size() - fromEnd] : 1;
    check(x == y || x == 1 || y == 1, "the shapes {} and {} cannot be broadcast together", a, b);
    sizes.push_back(x == 1 ? y : x);
  }
  return sizes;
}

/// The size of a convolution's or pool's result, along a dim in which the image has `size` pixels.
int64_t windowedSize(int64_t size, const Window& w, bool isTransposed) {
  constexpr int64_t kLargest = 1 << 24;
  check(std::min({w.kernel, w.stride, w.dilation}) > 0 &&
            std::max({w.kernel, w.stride, w.dilation, w.padBefore, w.padAfter, w.outputPadding}) < kLargest,
        "a window has the kernel {}, stride {} and dilation {}", w.kernel, w.stride, w.dilation);
  int64_t padding = w.padBefore + w.padAfter;
  int64_t room =
      isTransposed ? (size - 1) * w.stride + w.span() + w.outputPadding - padding - 1 : size + padding - w.span();
  check(room >= 0 && size > 0, "a window of {} does not fit an image of size {}", w.span(), size);
  return (isTransposed ? room : room / w.stride) + 1;
}

void checkImages(const Dims& input) { check(input.size() == 4, "{} is not a batch of images", input); }

Dims windowSizes(const Operation& op, const Dims& input, int64_t channels) {
  bool isTransposed = op.kind == OpKind::TransposedConvolution;
  int64_t height = windowedSize(input[1], op.rows, isTransposed);
  int64_t width = windowedSize(input[2], op.columns, isTransposed);
  return {input[0], height, width, channels};
}

void checkBias(const Operation& op, std::span<const Tensor> tensors, int64_t channels) {
  check(!op.hasBias() || tensors[op.inputs[2]].numel() == channels, "a bias must have {} entries", channels);
}

Dims convolutionSizes(const Operation& op, std::span<const Tensor> tensors) {
  const Dims& input = tensors[op.inputs[0]].sizes;
  const Dims& filter = tensors[op.inputs[1]].sizes;
  checkImages(input);
  bool isDepthwise = op.kind == OpKind::DepthwiseConvolution;
  // `Dims::product` refuses to overflow.
  int64_t channels = Dims{op.groups, op.groupOutputs}.product();
  Dims wanted = isDepthwise ? Dims{1, op.rows.kernel, op.columns.kernel, channels}
                            : Dims{channels, op.rows.kernel, op.columns.kernel, op.groupInputs};
  check(filter == wanted && filter.product() > 0 && input[3] == Dims{op.groups, op.groupInputs}.product() &&
            (!isDepthwise || op.groupInputs == 1),
        "the filter {} does not fit the image {}", filter, input);
  checkBias(op, tensors, channels);
  return windowSizes(op, input, channels);
}

Dims poolSizes(const Operation& op, const Dims& input) {
  checkImages(input);
  return windowSizes(op, input, input[3]);
}

Dims resizedSizes(const Operation& op, const Dims& input) {
  checkImages(input);
  return {input[0], op.sizes[0], op.sizes[1], input[3]};
}

Dims globalPoolSizes(const Operation& op, const Dims& input) {
  check(input.size() >= 3, "{} is not an image", input);
  Dims sizes;
  for (int d = 0; d < input.size(); ++d) {
    bool isPooled = d == input.size() - 3 || d == input.size() - 2;
    if (!isPooled || op.keepsDims) sizes.push_back(isPooled ? 1 : input[d]);
  }
  return sizes;
}

Dims fullyConnectedSizes(const Operation& op, std::span<const Tensor> tensors) {
  Dims sizes = tensors[op.inputs[0]].sizes;
  const Dims& filter = tensors[op.inputs[1]].sizes;
  int inputDim = op.transposesWeights ? 0 : 1;
  check(!sizes.empty() && filter.size() == 2 && filter.product() > 0 && filter[inputDim] == sizes.back(),
        "the weights {} do not fit the input {}", filter, sizes);
  int64_t channels = filter[1 - inputDim];
  checkBias(op, tensors, channels);
  sizes[sizes.size() - 1] = channels;
  return sizes;
}

Dims productSizes(const Operation& op, const Dims& a, const Dims& b) {
  int depthDim = b.size() - (op.transposesWeights ? 1 : 2);
  int columnDim = b.size() - (op.transposesWeights ? 2 : 1);
  check(a.size() >= 2 && b.size() >= 2 && a.back() == b[depthDim], "the matrices {} and {} cannot be multiplied", a, b);
  Dims sizes = broadcastSizes(a, b, /*skipped=*/2);
  sizes.push_back(a[a.size() - 2]);
  sizes.push_back(b[columnDim]);
  return sizes;
}

/// A size of 0 stands for whatever is left.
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

void checkEntryForEachDim(const Operation& op, const Dims& input) {
  check(op.offsets.size() == input.size() && op.sizes.size() == input.size(), "{} has the wrong rank for a {}", input,
        toString(op.kind));
}

Dims paddedSizes(const Operation& op, Dims sizes) {
  checkEntryForEachDim(op, sizes);
  for (int d = 0; d < sizes.size(); ++d) sizes[d] += op.offsets[d] + op.sizes[d];
  return sizes;
}

/// A size of 0 stands for the whole dim.
Dims slicedSizes(const Operation& op, Dims sizes) {
  checkEntryForEachDim(op, sizes);
  for (int d = 0; d < sizes.size(); ++d) {
    int64_t length = op.sizes[d] == 0 ? sizes[d] : op.sizes[d];
    check(op.offsets[d] + length <= sizes[d], "a slice of {} at {} lies outside a dim of size {}", length,
          op.offsets[d], sizes[d]);
    sizes[d] = length;
  }
  return sizes;
}

Dims concatenatedSizes(const Operation& op, std::span<const Tensor> tensors) {
  Dims sizes = tensors[op.inputs[0]].sizes;
  check(!sizes.empty(), "numbers cannot be concatenated");
  int axis = wrapDim(op.sizes[0], sizes.size());
  int64_t total = 0;
  for (TensorId input : op.inputs) {
    const Dims& part = tensors[input].sizes;
    if (part.size() == sizes.size()) sizes[axis] = part[axis];
    check(part == sizes, "{} cannot be concatenated along dim {} with the others", part, axis);
    total += part[axis];
  }
  sizes[axis] = total;
  return sizes;
}

Dims resultSizes(const Operation& op, std::span<const Tensor> tensors) {
  using enum OpKind;
  const Dims& input = tensors[op.inputs[0]].sizes;
  switch (op.kind) {
    case Convolution:
    case DepthwiseConvolution:
    case TransposedConvolution: return convolutionSizes(op, tensors);
    case MaxPool:
    case AveragePool:
    case ArgMaxPool: return poolSizes(op, input);
    case ResizeBilinear: return resizedSizes(op, input);
    case GlobalAveragePool: return globalPoolSizes(op, input);
    case FullyConnected: return fullyConnectedSizes(op, tensors);
    case BatchMatrixMultiply: return productSizes(op, input, tensors[op.inputs[1]].sizes);
    case Reshape: return reshapedSizes(op.sizes, input);
    case Transpose: return transposedSizes(op.sizes, input);
    case Pad: return paddedSizes(op, input);
    case Slice: return slicedSizes(op, input);
    case Concatenate2:
    case Concatenate3:
    case Concatenate4:
    case Concatenate5: return concatenatedSizes(op, tensors);
    default: return op.inputs.size() == 2 ? broadcastSizes(input, tensors[op.inputs[1]].sizes, /*skipped=*/0) : input;
  }
}

}  // namespace

void inferSizes(const Subgraph& graph, std::span<Tensor> tensors) {
  for (const Operation& op : graph.operations) {
    Dims sizes = resultSizes(op, tensors);
    contiguousStrides(sizes);  // Refuses sizes whose strides would overflow.
    for (TensorId output : op.outputs) tensors[output].sizes = sizes;
  }
}

}  // namespace ptec::cpu
