#include "cpu/steps/product_step.h"

#include "cpu/steps/steps.h"
#include "support/checked.h"

namespace ptec::cpu {

ProductStep::ProductStep(Engine& engine, const Operation& op, const EpilogueMatch& epilogue, PackedMatrix weights,
                         const float* bias)
    : Step(epilogue.stepName(toString(op.kind)), epilogue.inputsWith(op.inputs[0]), {epilogue.output}),
      weights(weights),
      engine_(engine),
      op_(op),
      epilogue_(epilogue),
      bias_(bias) {
  auto isPointwise = [](const Window& w) { return w.kernel == 1 && w.stride == 1 && w.padBefore + w.padAfter == 0; };
  gathers_ = !isPointwise(op.rows) || !isPointwise(op.columns);
}

uint64_t ProductStep::prepare(Tensors tensors) {
  epilogue_.checkSizes(tensors, op_.output());
  rows_ = tensors[outputs[0]].numel() / weights.columns;
  chooseBlocks();
  if (!gathers_) return 0;
  return byteCount(DType::F32, {int64_t(engine_.threads), int64_t(blockRows_), int64_t(windowStride())});
}

void ProductStep::runRows(Tensors tensors, void* scratch, size_t first, size_t end) const {
  const Tensor& input = tensors[inputs[0]];
  auto* result = tensors[outputs[0]].as<float>();
  Epilogue epilogue = epilogue_.bind(tensors, bias_);
  size_t depth = weights.depth, columns = weights.columns, panels = weights.panelCount();
  engine_.parallel(divideUp(end - first, blockRows_) * columnGroups_, [&](size_t task, size_t thread) {
    size_t top = first + task / columnGroups_ * blockRows_;
    size_t group = task % columnGroups_;
    PackedMatrix::Rows rows{.a = input.as<float>(),
                            .aStride = depth,
                            .count = std::min(blockRows_, end - top),
                            .c = result + top * columns,
                            .cStride = columns,
                            .epilogue = offsetBy(epilogue, top * columns, /*channel=*/0)};
    if (gathers_) {
      float* windows = static_cast<float*>(scratch) + thread * blockRows_ * windowStride();
      gatherWindows(input, tensors[op_.output()].sizes, top, rows.count, windows);
      rows.a = windows;
      rows.aStride = windowStride();
    } else {
      rows.a += top * depth;
    }
    weights.multiply(rows, group * panels / columnGroups_, (group + 1) * panels / columnGroups_);
  });
}

/// Cuts the result into blocks whose rows fit the cache, and into enough of them for the threads to stay level.
void ProductStep::chooseBlocks() {
  constexpr size_t kBlockFloats = 8 << 10;
  constexpr size_t kCachedWeights = 64 << 10;
  constexpr size_t kFewestRows = 24;
  constexpr size_t kTasksPerThread = 4;
  constexpr size_t kMultipliesWorthSharing = 1 << 17;
  const VectorKernels& kernels = engine_.kernels;

  // Each block reads all the weights. If those are large it needs enough rows to hide that, the more so the wider
  // the vectors.
  size_t fewestRows = weights.size() <= kCachedWeights ? kFewestRows : 32 + 4 * kernels.panelWidth;
  size_t fittingRows = std::max(kBlockFloats / (weights.depth + weights.columns), fewestRows);
  size_t blocks = divideUp(rows_, fittingRows);

  // A tall result is shared among the threads by rows, and any other by columns.
  bool isShared = engine_.threads > 1 && rows_ * weights.size() >= kMultipliesWorthSharing;
  size_t tasks = isShared ? kTasksPerThread * engine_.threads : 1;
  if (rows_ > weights.columns) blocks = std::max(blocks, std::min(tasks, rows_ / kFewestRows));
  blockRows_ = roundUp(divideUp(rows_, blocks), kernels.tileRows);

  // Each group of columns gathers the same windows again, so there are then no more tasks than threads.
  if (gathers_) tasks = std::min(tasks, engine_.threads);
  columnGroups_ = std::min(divideUp(tasks, blocks), weights.panelCount());
}

/// Writes the windows of `count` result pixels from `first` on.
void ProductStep::gatherWindows(const Tensor& image, const Dims& resultSizes, size_t first, size_t count,
                                float* windows) const {
  const Window &h = op_.rows, &w = op_.columns;
  int64_t height = image.sizes[1], width = image.sizes[2], channels = image.sizes[3];
  size_t stride = windowStride();
  // The taps of an undilated filter row are next to each other in the image, and are copied as one.
  int64_t taps = w.dilation == 1 ? w.kernel : 1;
  int64_t resultHeight = resultSizes[1], resultWidth = resultSizes[2];
  size_t done = 0;
  while (done < count) {
    auto pixel = static_cast<int64_t>(first + done);
    int64_t x = pixel % resultWidth;
    int64_t y = pixel / resultWidth % resultHeight;
    int64_t length = std::min<int64_t>(resultWidth - x, static_cast<int64_t>(count - done));
    const float* picture = image.as<float>() + pixel / resultWidth / resultHeight * height * width * channels;
    for (int64_t ky = 0; ky < h.kernel; ++ky) {
      int64_t row = y * h.stride + ky * h.dilation - h.padBefore;
      const float* pixels = row >= 0 && row < height ? picture + row * width * channels : nullptr;
      for (int64_t kx = 0; kx < w.kernel; kx += taps) {
        int64_t left = x * w.stride + kx * w.dilation - w.padBefore;
        float* target = windows + done * stride + (ky * w.kernel + kx) * channels;
        gatherRun(pixels, width, channels, left, taps, length, target);
      }
    }
    done += length;
  }
}

/// Copies `taps` pixels of an image row from `left` on, for each of `count` neighbouring windows.
/// `row` is null in the padding.
void ProductStep::gatherRun(const float* row, int64_t width, int64_t channels, int64_t left, int64_t taps,
                            int64_t count, float* target) const {
  int64_t step = op_.columns.stride;
  int64_t i = 0;
  while (i < count) {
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

StepPtr makeProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue) {
  bool isOneProduct = op.kind == OpKind::FullyConnected || (op.kind == OpKind::Convolution && op.groups == 1);
  if (!isOneProduct) return nullptr;
  const TensorInfo& filter = graph.tensors[op.inputs[1]];
  auto columns = narrow<size_t>(filter.sizes[op.transposesWeights ? 1 : 0]);
  size_t depth = narrow<size_t>(filter.sizes.product()) / columns;
  size_t depthStride = op.transposesWeights ? columns : 1;
  size_t columnStride = op.transposesWeights ? 1 : depth;

  PackedMatrix weights{.kernels = &engine.kernels, .depth = depth, .columns = columns};
  auto fill = [&](float* packed) {
    ConstantFloats elements(filter);
    engine.parallel(weights.panelCount(), [&](size_t panel, size_t /*thread*/) {
      weights.packPanel(panel, elements.data(), depthStride, columnStride, packed);
    });
  };
  weights.data = engine.packed(filter, op.transposesWeights ? "columns" : "rows", weights.size(), fill);
  const float* bias = op.hasBias() ? engine.plain(graph.tensors[op.inputs[2]]) : nullptr;
  return std::make_unique<ProductStep>(engine, op, epilogue, weights, bias);
}

}  // namespace ptec::cpu
