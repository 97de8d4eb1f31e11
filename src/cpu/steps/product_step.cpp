#include "cpu/steps/product_step.h"

#include "cpu/steps/steps.h"
#include "support/checked.h"

namespace ptec::xnn::run {

ProductStep::ProductStep(Engine& engine, const Node& node, const Epilogue& epilogue, PackedMatrix weights,
                         const float* bias)
    : Step(EnumNameOperation(node.kind) + epilogue.name, epilogue.inputsWith(node.inputs[0]), {epilogue.output}),
      weights(weights),
      engine_(engine),
      node_(node),
      epilogue_(epilogue),
      bias_(bias) {
  auto isPointwise = [](const Window& w) { return w.kernel == 1 && w.stride == 1 && w.before + w.after == 0; };
  gathers_ = !isPointwise(node.rows) || !isPointwise(node.columns);
}

uint64_t ProductStep::prepare(Tensors tensors) {
  epilogue_.check(tensors, node_.output());
  rows_ = tensors[outputs[0]].numel() / weights.columns;
  shareOut();
  return gathers_ ? byteCount(DType::F32, {int64_t(engine_.threads), int64_t(blockRows_), int64_t(windowStride())}) : 0;
}

void ProductStep::runRows(Tensors tensors, void* scratch, size_t first, size_t end) const {
  const Tensor& input = tensors[inputs[0]];
  auto* result = tensors[outputs[0]].as<float>();
  Finish finish = epilogue_.finish(tensors, bias_);
  size_t depth = weights.depth, columns = weights.columns, panels = weights.panelCount();
  engine_.parallel(divideUp(end - first, blockRows_) * columnGroups_, [&](size_t task, size_t thread) {
    size_t top = first + task / columnGroups_ * blockRows_, group = task % columnGroups_;
    PackedMatrix::Rows rows{input.as<float>(),      depth,   std::min(blockRows_, end - top),
                            result + top * columns, columns, Epilogue::at(finish, top * columns, 0)};
    if (gathers_) {
      float* windows = static_cast<float*>(scratch) + thread * blockRows_ * windowStride();
      gatherWindows(input, tensors[node_.output()].sizes, top, rows.count, windows);
      rows.a = windows;
      rows.aStride = windowStride();
    } else {
      rows.a += top * depth;
    }
    weights.multiply(rows, group * panels / columnGroups_, (group + 1) * panels / columnGroups_);
  });
}

/// Cuts the result into blocks whose rows fit the cache, and into enough of them for the threads to stay level.
void ProductStep::shareOut() {
  constexpr size_t kBlockFloats = 8 << 10, kCachedWeights = 64 << 10, kTasksPerThread = 4, kFewestRows = 24,
                   kWorthSharing = 1 << 17;
  const VectorKernels& kernels = engine_.kernels;
  // Each block reads all the weights. If those are large it needs enough rows to hide that, the more so the wider
  // the vectors.
  size_t fewest = weights.size() <= kCachedWeights ? kFewestRows : 32 + 4 * kernels.panelWidth;
  size_t fitting = std::max(kBlockFloats / (weights.depth + weights.columns), fewest);
  size_t blocks = divideUp(rows_, fitting), tasks = 1;
  if (engine_.threads > 1 && rows_ * weights.size() >= kWorthSharing) tasks = kTasksPerThread * engine_.threads;
  if (rows_ > weights.columns || gathers_) {
    blocks = std::max(blocks, std::min(gathers_ && rows_ <= weights.columns ? 1 : tasks, rows_ / kFewestRows));
  }
  blockRows_ = divideUp(divideUp(rows_, blocks), kernels.tileRows) * kernels.tileRows;
  columnGroups_ = std::min(divideUp(gathers_ ? std::min(tasks, engine_.threads) : tasks, blocks), weights.panelCount());
}

/// Writes the windows of `count` result pixels from `first` on.
void ProductStep::gatherWindows(const Tensor& image, const Dims& resultSizes, size_t first, size_t count,
                                float* windows) const {
  const Window &h = node_.rows, &w = node_.columns;
  int64_t height = image.sizes[1], width = image.sizes[2], channels = image.sizes[3];
  size_t stride = windowStride();
  // The taps of an undilated filter row are next to each other in the image, and are copied as one.
  int64_t taps = w.dilation == 1 ? w.kernel : 1;
  for (size_t done = 0; done < count;) {
    auto pixel = static_cast<int64_t>(first + done);
    int64_t x = pixel % resultSizes[2], y = pixel / resultSizes[2] % resultSizes[1];
    int64_t length = std::min<int64_t>(resultSizes[2] - x, static_cast<int64_t>(count - done));
    const float* picture = image.as<float>() + pixel / resultSizes[2] / resultSizes[1] * height * width * channels;
    for (int64_t ky = 0; ky < h.kernel; ++ky) {
      int64_t row = y * h.stride + ky * h.dilation - h.before;
      for (int64_t kx = 0; kx < w.kernel; kx += taps) {
        gatherRun(row >= 0 && row < height ? picture + row * width * channels : nullptr, width, channels,
                  x * w.stride + kx * w.dilation - w.before, taps, length,
                  windows + done * stride + (ky * w.kernel + kx) * channels);
      }
    }
    done += length;
  }
}

/// Copies `taps` pixels of an image row from `left` on, for each of `count` neighbouring windows.
void ProductStep::gatherRun(const float* row, int64_t width, int64_t channels, int64_t left, int64_t taps,
                            int64_t count, float* target) const {
  int64_t step = node_.columns.stride;
  for (int64_t i = 0; i < count;) {
    int64_t x = left + i * step;
    float* window = target + i * windowStride();
    if (row && x >= 0 && x + taps <= width) {
      int64_t inside = std::min(count - i, (width - taps - x) / step + 1);
      engine_.kernels.gather(row + x * channels, step * channels, window, windowStride(), inside, taps * channels);
      i += inside;
      continue;
    }
    std::fill_n(window, taps * channels, 0);
    int64_t from = std::max<int64_t>(x, 0), to = std::min(x + taps, width);
    if (row && from < to) std::copy(row + from * channels, row + to * channels, window + (from - x) * channels);
    ++i;
  }
}

StepPtr makeProductStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue) {
  if (node.kind != Operation::FullyConnected && (node.kind != Operation::Convolution || node.groups != 1))
    return nullptr;
  const Value& filter = graph.values[node.inputs[1]];
  bool isTransposed = node.kind != Operation::Convolution && (node.flags & TransposedWeights) != 0;
  auto columns = narrow<size_t>(filter.sizes[isTransposed ? 1 : 0]);
  PackedMatrix weights{&engine.kernels, narrow<size_t>(filter.sizes.product()) / columns, columns};
  auto fill = [&](float* packed) {
    Elements elements(filter);
    engine.parallel(weights.panelCount(), [&](size_t panel, size_t) {
      weights.packPanel(panel, elements.data(), isTransposed ? columns : 1, isTransposed ? 1 : weights.depth, packed);
    });
  };
  weights.data = engine.packed(filter, isTransposed ? "columns" : "rows", weights.size(), fill);
  const float* bias = node.inputs.size() > 2 ? engine.plain(graph.values[node.inputs[2]]) : nullptr;
  return std::make_unique<ProductStep>(engine, node, epilogue, weights, bias);
}

}  // namespace ptec::xnn::run
