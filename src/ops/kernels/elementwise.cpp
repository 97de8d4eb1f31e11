#include "ops/kernels/elementwise.h"

namespace ptec {
namespace {

constexpr int kBlock = 512;

/// The result's dims with each input's strides, after merging the dims that all inputs step through alike.
struct MergedDims {
  MergedDims(std::span<const Tensor> inputs, const Tensor& out) {
    std::array<Dims, kMaxElementwiseInputs> full;
    for (size_t i = 0; i < inputs.size(); ++i) full[i] = broadcastStrides(inputs[i].sizes, out.rank());
    for (int d = 0; d < out.rank(); ++d) {
      if (out.sizes[d] == 1) continue;
      bool merges = !sizes.empty();
      for (size_t i = 0; merges && i < inputs.size(); ++i) merges = strides[i].back() == full[i][d] * out.sizes[d];
      int64_t size = out.sizes[d];
      if (merges) {
        size *= sizes.back();
        sizes.pop_back();
        for (size_t i = 0; i < inputs.size(); ++i) strides[i].pop_back();
      }
      sizes.push_back(size);
      for (size_t i = 0; i < inputs.size(); ++i) strides[i].push_back(full[i][d]);
    }
    if (!sizes.empty()) return;
    sizes = {1};
    strides.fill({0});
  }

  int64_t offset(size_t input, int64_t row) const {
    int64_t result = 0;
    for (int d = sizes.size() - 2; d >= 0; --d) {
      result += row % sizes[d] * strides[input][d];
      row /= sizes[d];
    }
    return result;
  }

  Dims sizes;
  std::array<Dims, kMaxElementwiseInputs> strides;
};

/// A block of converted elements. It remembers what it holds, so a broadcast input is converted once.
struct ConvertedBlock {
  const void* fill(DType from, const void* start, int64_t stride, DType to, int wanted) {
    if (start != source || wanted > count) convertElements(from, start, stride, to, elements.data(), wanted);
    count = start == source ? std::max(count, wanted) : wanted;
    source = start;
    return elements.data();
  }

  std::array<int64_t, kBlock> elements;
  const void* source = nullptr;
  int count = 0;
};

}  // namespace

DType pointwiseComputeType(const Kernel& k) {
  if (!k.op().has(Predicate)) return k.out().dtype;
  DType dtype = DType::Bool;
  for (const Arg& arg : k.all()) {
    if (arg.is<Operand*>()) dtype = promote(dtype, Kernel::tensorOf(arg).dtype);
    if (arg.is<double>()) dtype = floatOrDefault(dtype);
  }
  return dtype;
}

void mapBlocks(const Kernel& k, std::span<const Tensor> inputs, DType compute, DType produced, ElementLoop loop) {
  const Tensor& out = k.out();
  if (out.numel() == 0) return;
  MergedDims dims(inputs, out);
  int64_t rowLength = dims.sizes.back();
  int64_t blocksPerRow = (rowLength + kBlock - 1) / kBlock;

  int64_t blockCount = out.numel() / rowLength * blocksPerRow;
  k.forRanges(blockCount, std::min<int64_t>(rowLength, kBlock), [&](int64_t begin, int64_t end) {
    std::array<ConvertedBlock, kMaxElementwiseInputs> converted;
    std::array<int64_t, kBlock> results;
    std::array<const void*, kMaxElementwiseInputs> blocks{};
    for (int64_t block = begin; block < end; ++block) {
      int64_t row = block / blocksPerRow;
      int64_t column = block % blocksPerRow * kBlock;
      int count = static_cast<int>(std::min<int64_t>(kBlock, rowLength - column));
      for (size_t i = 0; i < inputs.size(); ++i) {
        int64_t stride = dims.strides[i].back();
        const void* start = inputs[i].at(dims.offset(i, row) + column * stride);
        bool usable = stride == 1 && inputs[i].dtype == compute;
        blocks[i] = usable ? start : converted[i].fill(inputs[i].dtype, start, stride, compute, count);
      }
      void* destination = out.at(row * rowLength + column);
      loop(blocks.data(), produced == out.dtype ? destination : results.data(), count);
      if (produced != out.dtype) convertElements(produced, results.data(), 1, out.dtype, destination, count);
    }
  });
}

}  // namespace ptec
