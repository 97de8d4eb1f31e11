// Convolution over one or two dims, plain and transposed, as a matrix product with the unfolded input.
#include "ops/kernels/families.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/strided.h"

namespace ptec {
namespace {

Types inferConvolution(const Args& a) {
  const Type &input = a.self(), &weight = a.type("weight");
  int spatial = weight.rank() - 2;
  check(spatial >= 1 && spatial <= 3, "a convolution's weight must have 3 to 5 dims, but is {}", weight);
  checkRank(input, weight.rank(), "a convolution's input");
  check(input.dtype == weight.dtype, "the input {} and the weight {} differ in dtype", input, weight);
  int64_t groups = a.integer("groups");
  check(groups > 0 && mayEqual(weight.size(0) % groups, 0), "the weight {} cannot form {} groups", weight, groups);

  bool transposed = a.flag("transposed");
  sameSize(input.size(1), transposed ? weight.size(0) : weight.size(1) * groups,
           "the input's and the weight's channels");
  Shape shape{input.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
  checkOptional(a, "bias", input.with(Shape{shape[1]}));

  Dims stride = perDim(a, "stride", spatial), padding = perDim(a, "padding", spatial);
  Dims dilation = perDim(a, "dilation", spatial);
  for (int d = 0; d < spatial; ++d) {
    Sym size = input.size(2 + d), kernel = weight.size(2 + d);
    if (!transposed) {
      shape.push_back(windowCount(size, kernel, stride[d], padding[d], dilation[d], /*ceilMode=*/false));
      continue;
    }
    shape.push_back((size - 1) * stride[d] - 2 * Sym(padding[d]) + (kernel - 1) * dilation[d] +
                    perDim(a, "output_padding", spatial)[d] + 1);
    check(stride[d] > 0 && dilation[d] > 0 && padding[d] >= 0 && mayBeAtMost(1, shape.back()),
          "this transposed convolution has no output");
  }
  return {input.with(shape)};
}

/// For each tap of the kernel and each output position along one dim, the input position read, or -1.
struct Taps {
  /// `dim` counts from the end. A dim that the convolution lacks has one tap and one position.
  Taps(const Kernel& k, int dim) {
    int spatial = k.input().rank() - 2;
    int d = spatial + dim;
    int64_t stride = 1, padding = 0, dilation = 1;
    if (d >= 0) {
      inputs = k.input().size(dim);
      outputs = k.out().size(dim);
      count = k["weight"].size(dim);
      stride = perDim(k, "stride", spatial)[d];
      padding = perDim(k, "padding", spatial)[d];
      dilation = perDim(k, "dilation", spatial)[d];
    }
    source = k.scratch<int64_t>(count * outputs);
    bool transposed = k.flag("transposed");
    for (int64_t tap = 0; tap < count; ++tap) {
      for (int64_t out = 0; out < outputs; ++out) {
        int64_t in = out * stride - padding + tap * dilation;
        if (transposed) {
          // The inputs are spread `stride` apart, and a tap may fall between two.
          int64_t spread = out + padding - tap * dilation;
          in = spread % stride == 0 ? spread / stride : -1;
        }
        source[tap * outputs + out] = in >= 0 && in < inputs ? in : -1;
      }
    }
  }

  int64_t inputs = 1, outputs = 1, count = 1;
  int64_t* source;
};

/// The weight as [groups, outputs, inputs, taps].
template <class T>
const T* filtersOf(const Kernel& k, int64_t groups) {
  const Tensor& weight = k["weight"];
  if (!k.flag("transposed")) return elements<T>(k, weight);
  Tensor grouped = k.converted(weight, dtypeOf<T>());
  grouped.sizes = {groups, weight.size(0) / groups, weight.size(1), weight.sizes.product(2, weight.rank())};
  T* swapped = k.scratch<T>(weight.numel());
  Strided(grouped).permute({0, 2, 1, 3}).read({grouped.dtype, {}, swapped});
  return swapped;
}

template <class T>
void convolve(const Kernel& k) {
  Taps rows(k, -2), columns(k, -1);
  int64_t groups = k.integer("groups"), channels = k.out().size(1);
  int64_t groupInputs = k.input().size(1) / groups, groupOutputs = channels / groups;
  int64_t taps = rows.count * columns.count, positions = rows.outputs * columns.outputs;
  int64_t planeSize = rows.inputs * columns.inputs;
  const T* input = elements<T>(k, k.input());
  const T* filters = filtersOf<T>(k, groups);
  const T* bias = elements<T>(k, k["bias"]);
  Result<T> result(k);

  for (int64_t plane = 0; plane < k.out().size(0) * channels; ++plane) {
    std::fill_n(result.data() + plane * positions, positions, bias ? bias[plane % channels] : 0);
  }
  for (int64_t group = 0; group < k.out().size(0) * groups; ++group) {
    auto unfold = [&](Panel<T>& panel, int64_t top, int height, int64_t left, int width) {
      std::array<int64_t, kPanelWidth> outRow{}, outColumn{};
      for (int j = 0; j < width; ++j) {
        outRow[j] = (left + j) / columns.outputs;
        outColumn[j] = (left + j) % columns.outputs;
      }
      // Each row of the panel is one input channel under one tap.
      Dims limits{groupInputs, rows.count, columns.count};
      Dims at{top / taps, top % taps / columns.count, top % columns.count};
      for (int p = 0; p < height; ++p) {
        const T* plane = input + (group * groupInputs + at[0]) * planeSize;
        for (int j = 0; j < width; ++j) {
          int64_t y = rows.source[at[1] * rows.outputs + outRow[j]];
          int64_t x = columns.source[at[2] * columns.outputs + outColumn[j]];
          panel[p][j] = y < 0 || x < 0 ? 0 : plane[y * columns.inputs + x];
        }
        advance(at, limits);
      }
    };
    multiplyAdd(k, filters + group % groups * groupOutputs * groupInputs * taps,
                result.data() + group * groupOutputs * positions, groupOutputs, groupInputs * taps, positions, unfold);
  }
}

void convolution(Kernel& k) {
  require(k.input().rank() <= 4, Code::Unsupported, "3-D convolutions have no kernel; convert the model with ptec");
  withComputeType<Numbers>(k.out().dtype, [&]<class T>(T) { convolve<T>(k); });
}

constexpr OpDef kConvolutions[] = {
    {.schema = "aten::convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
               "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor",
     .out = "convolution.out",
     .infer = inferConvolution,
     .kernel = convolution},
};

}  // namespace

std::span<const OpDef> convolutionKernels() { return kConvolutions; }

}  // namespace ptec
