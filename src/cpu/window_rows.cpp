#include "cpu/window_rows.h"

namespace ptec::cpu {

WindowRows::WindowRows(const VectorKernels& kernels, const Operation& op, size_t elementBytes)
    : kernels_(kernels),
      rows_(op.rows),
      columns_(op.columns),
      pixelBytes_(op.groupInputs * static_cast<int64_t>(elementBytes)),
      stride_(narrow<size_t>(op.rows.kernel * op.columns.kernel * pixelBytes_ + sizeof(float) * kernels.lanes)) {
  auto isPointwise = [](const Window& w) { return w.kernel == 1 && w.stride == 1 && w.padBefore + w.padAfter == 0; };
  isNeeded_ = !isPointwise(op.rows) || !isPointwise(op.columns);
}

void WindowRows::gather(const Tensor& images, const Dims& resultSizes, size_t first, size_t count, uint8_t* windows,
                        FunctionRef<int(size_t)> paddingOf) const {
  const Window &h = rows_, &w = columns_;
  int64_t height = images.sizes[1], width = images.sizes[2];
  // The taps of an undilated filter row are next to each other in the image, and are copied as one.
  int64_t taps = w.dilation == 1 ? w.kernel : 1;
  int64_t resultHeight = resultSizes[1], resultWidth = resultSizes[2];
  size_t done = 0;
  while (done < count) {
    auto pixel = static_cast<int64_t>(first + done);
    int64_t x = pixel % resultWidth;
    int64_t y = pixel / resultWidth % resultHeight;
    int64_t image = pixel / resultWidth / resultHeight;
    int64_t length = std::min<int64_t>(resultWidth - x, static_cast<int64_t>(count - done));
    ImageRow row{.width = width, .padding = paddingOf(image)};
    for (int64_t ky = 0; ky < h.kernel; ++ky) {
      int64_t index = y * h.stride + ky * h.dilation - h.padBefore;
      bool isInside = index >= 0 && index < height;
      row.first = isInside ? images.as<uint8_t>() + (image * height + index) * width * pixelBytes_ : nullptr;
      for (int64_t kx = 0; kx < w.kernel; kx += taps) {
        int64_t left = x * w.stride + kx * w.dilation - w.padBefore;
        gatherRun(row, left, taps, length, windows + done * stride_ + (ky * w.kernel + kx) * pixelBytes_);
      }
    }
    done += length;
  }
}

/// Copies `taps` pixels of `row` from `left` on, for each of `count` neighbouring windows.
void WindowRows::gatherRun(const ImageRow& row, int64_t left, int64_t taps, int64_t count, uint8_t* target) const {
  int64_t step = columns_.stride;
  int64_t i = 0;
  while (i < count) {
    int64_t x = left + i * step;
    uint8_t* window = target + i * stride_;
    if (row.first && x >= 0 && x + taps <= row.width) {
      int64_t inside = std::min(count - i, (row.width - taps - x) / step + 1);
      kernels_.gather(row.first + x * pixelBytes_, step * pixelBytes_, window, stride_, inside, taps * pixelBytes_);
      i += inside;
      continue;
    }
    std::memset(window, row.padding, taps * pixelBytes_);
    int64_t from = std::max<int64_t>(x, 0), to = std::min(x + taps, row.width);
    if (row.first && from < to)
      std::memcpy(window + (from - x) * pixelBytes_, row.first + from * pixelBytes_, (to - from) * pixelBytes_);
    ++i;
  }
}

}  // namespace ptec::cpu
