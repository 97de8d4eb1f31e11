// Pooling over two dims.
#include "ops/kernels/elementwise.h"
#include "ops/kernels/families.h"
#include "support/math.h"

namespace ptec {
namespace {

/// The input positions that one window covers along one dim.
struct WindowSpan {
  WindowSpan(const PoolWindow& window, int dim, int64_t out, int64_t size) : step(window.dilation[dim]) {
    begin = out * window.stride[dim] - window.padding[dim];
    end = begin + (window.kernel[dim] - 1) * step + 1;
    withPadding = std::min(end, size + window.padding[dim]) - begin;
    if (begin < 0) begin += (step - 1 - begin) / step * step;
    end = std::min(end, size);
  }
  int64_t step, begin, end, withPadding;
};

/// Calls `visit(input plane, rows, columns, output offset)` for each window.
template <class T, class Visit>
void forEachWindow(const Kernel& k, Visit visit) {
  PoolWindow window(k, 2);
  const T* input = elements<T>(k, k.input());
  int64_t height = k.input().size(-2), width = k.input().size(-1);
  int64_t rows = k.out().size(-2), columns = k.out().size(-1);
  k.forRanges(k.out().numel() / (rows * columns), height * width, [&](int64_t begin, int64_t end) {
    int64_t next = begin * rows * columns;
    for (int64_t plane = begin; plane < end; ++plane) {
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < columns; ++c) {
          visit(input + plane * height * width, WindowSpan(window, 0, r, height), WindowSpan(window, 1, c, width),
                next++);
        }
      }
    }
  });
}

Types inferMaxPool(const Args& a) {
  Shape shape = PoolWindow(a, 2).resultShape(a.self().shape);
  return {a.self().with(shape), {DType::I64, shape}};
}

void maxPool(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Result<T> values(k);
    auto* indices = k.out(1).as<int64_t>();
    int64_t width = k.input().size(-1);
    forEachWindow<T>(k, [&](const T* plane, WindowSpan rows, WindowSpan columns, int64_t out) {
      T best = kLowest<T>;
      int64_t where = rows.begin * width + columns.begin;
      for (int64_t y = rows.begin; y < rows.end; y += rows.step) {
        for (int64_t x = columns.begin; x < columns.end; x += columns.step) {
          T value = plane[y * width + x];
          if (value > best || isNaN(value)) {
            best = value;
            where = y * width + x;
          }
        }
      }
      values.data()[out] = best;
      indices[out] = where;
    });
  });
}

Types inferAveragePool(const Args& a) {
  check(!a.has("divisor_override") || a.integer("divisor_override") != 0, "a pool's divisor must not be zero");
  return {a.self().with(PoolWindow(a, 2).resultShape(a.self().shape))};
}

void averagePool(Kernel& k) {
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) {
    Result<T> means(k);
    int64_t width = k.input().size(-1);
    int64_t divisor = k.has("divisor_override") ? k.integer("divisor_override") : 0;
    bool countPadding = k.flag("count_include_pad");
    forEachWindow<T>(k, [&](const T* plane, WindowSpan rows, WindowSpan columns, int64_t out) {
      T sum = 0;
      for (int64_t y = rows.begin; y < rows.end; ++y) {
        for (int64_t x = columns.begin; x < columns.end; ++x) sum += plane[y * width + x];
      }
      int64_t count = countPadding ? rows.withPadding * columns.withPadding
                                   : (rows.end - rows.begin) * (columns.end - columns.begin);
      means.data()[out] = sum / static_cast<T>(divisor != 0 ? divisor : std::max<int64_t>(count, 1));
    });
  });
}

constexpr OpDef kPools[] = {
    {.schema = "aten::max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, "
               "int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)",
     .out = "max_pool2d_with_indices.out",
     .infer = inferMaxPool,
     .kernel = maxPool},
    {.schema = "aten::avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool "
               "ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor",
     .out = "avg_pool2d.out",
     .infer = inferAveragePool,
     .kernel = averagePool},
};

}  // namespace

std::span<const OpDef> poolKernels() { return kPools; }

}  // namespace ptec
