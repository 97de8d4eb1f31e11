// Layers with narrow weights, at ragged sizes and extreme values, against plain sums in float64.
#include <cmath>

#include "every_kernel.h"
#include "program_builder.h"
#include "testing.h"

namespace ptec {
namespace {

enum class Scheme : uint8_t { Static, Dynamic, Int4Groups, Int4Channels, Int8Weights, Float16, BFloat16 };
/// Bell-shaped steps seldom saturate a pair of AVX2's, even ones often do, and the others always.
enum class Steps : uint8_t { Bell, Even, Extremes, Lowest, Highest };

struct LayerSpec {
  Scheme scheme;
  /// [rows, depth], or NHWC images.
  Dims input;
  /// 0 for a depthwise convolution.
  int64_t outputs;
  XnnBuilder::Window rows, columns;
  Steps weights = Steps::Bell, inputs = Steps::Even;
  bool hasResidual = false;
  int groupSize = 32;
};

template <class T>
OwnedTensor packed(DType dtype, const Dims& sizes, const std::vector<T>& items) {
  return {dtype, sizes, Buffer::copyOf({reinterpret_cast<const uint8_t*>(items.data()), items.size() * sizeof(T)})};
}

/// One layer as a program, and what it should give. All scales are powers of two, so that nothing is rounded on the way
/// in.
class LayerTrial {
 public:
  explicit LayerTrial(const LayerSpec& spec)
      : spec_(spec),
        isDepthwise_(spec.outputs == 0),
        channels_(spec.input.back()),
        columns_(isDepthwise_ ? channels_ : spec.outputs),
        depth_(int64_t{spec.rows.kernel} * spec.columns.kernel * (isDepthwise_ ? 1 : channels_)),
        dice_(spec.input.product() + spec.outputs) {
    bool isInt4 = spec.scheme == Scheme::Int4Groups || spec.scheme == Scheme::Int4Channels;
    int64_t scaleCount = spec.scheme == Scheme::Int4Groups ? columns_ * depth_ / spec.groupSize : columns_;
    bool isFloat = spec.scheme == Scheme::Float16 || spec.scheme == Scheme::BFloat16;
    // Some of the float16 weights are subnormal.
    int lowestPower = isFloat ? -24 : -9, highestPower = isFloat ? -10 : -7;
    for (int64_t i = 0; i < scaleCount; ++i)
      scales_.push_back(std::ldexp(1.0F, int(dice_.roll(lowestPower, highestPower))));
    for (int64_t i = 0; i < columns_ * depth_; ++i)
      weights_.push_back(int8_t(stepOf(spec.weights) >> (isInt4 ? 4 : 0)));
    for (int64_t i = 0; i < columns_; ++i) bias_.push_back(int32_t(dice_.roll(-3000, 3000)));
  }

  /// With one call for each count of rows or images.
  void check(std::string step, std::initializer_list<int64_t> counts) {
    INFO(format("scheme {}, {} to {}, kernel {}, steps {} and {}", int(spec_.scheme), spec_.input, spec_.outputs,
                spec_.rows.kernel, int(spec_.weights), int(spec_.inputs)));
    KernelTrial trial{.tolerance = spec_.scheme == Scheme::Static ? 0 : 1e-5,
                      .isExactAcrossKernels = spec_.scheme <= Scheme::Int4Channels,
                      .step = std::move(step)};
    for (int64_t count : counts) {
      Dims sizes = spec_.input;
      sizes[0] = count;
      std::vector<OwnedTensor>& call = trial.calls.emplace_back(1, inputOf(sizes));
      if (spec_.hasResidual) call.push_back(inputOf(resultSizes(sizes)));
      trial.expected.push_back(expectedOf(call));
    }
    trial.program = build();
    checkOnEveryKernel(trial);
  }

 private:
  static constexpr float kInputScale = 0.25F, kBound = 5000;
  static constexpr int kInputZero = -37, kResultZero = 11;

  int stepOf(Steps kind) {
    switch (kind) {
      case Steps::Bell: return int(dice_.roll(-43, 42) + dice_.roll(-43, 43) + dice_.roll(-42, 42)) * 3 / 4;
      case Steps::Even: return int(dice_.roll(-128, 127));
      case Steps::Extremes: return dice_.flip() ? 127 : -128;
      case Steps::Lowest: return -128;
      case Steps::Highest: return 127;
    }
    return 0;
  }

  /// Each row or image has both ends of its range, and a zero point of its own unless the scheme fixes one.
  OwnedTensor inputOf(const Dims& sizes) {
    std::vector<float> values;
    int64_t length = sizes.product() / sizes[0];
    for (int64_t row = 0; row < sizes[0]; ++row) {
      int64_t zero = spec_.scheme == Scheme::Static ? kInputZero : dice_.roll(-128, 127);
      for (int64_t i = 0; i < length; ++i) {
        int step = i < 2 ? int(255 * i - 128) : stepOf(spec_.inputs);
        values.push_back(kInputScale * float(step - zero));
      }
    }
    return floatTensor(sizes, values);
  }

  Dims resultSizes(Dims sizes) const {
    auto along = [](int64_t size, const XnnBuilder::Window& w) {
      return (size + w.before + w.after - int64_t{w.kernel - 1} * w.dilation - 1) / w.stride + 1;
    };
    if (sizes.size() == 2) return {sizes[0], columns_};
    return {sizes[0], along(sizes[1], spec_.rows), along(sizes[2], spec_.columns), columns_};
  }

  int64_t indexOf(int64_t column, int64_t k) const {
    return isDepthwise_ ? k * columns_ + column : column * depth_ + k;
  }
  double weightAt(int64_t column, int64_t k) const {
    int64_t scale = spec_.scheme == Scheme::Int4Groups ? indexOf(column, k) / spec_.groupSize : column;
    return double{scales_[scale]} * weights_[indexOf(column, k)];
  }
  float biasScale(int64_t column) const { return spec_.scheme == Scheme::Static ? kInputScale * scales_[column] : 1; }

  double sumAt(const Tensor& input, int64_t pixel, int64_t column) const {
    Dims in = input.rank() == 2 ? Dims{input.sizes[0], 1, 1, channels_} : input.sizes;
    Dims out = input.rank() == 2 ? in : resultSizes(in);
    const XnnBuilder::Window &h = spec_.rows, &w = spec_.columns;
    int64_t taps = int64_t{h.kernel} * w.kernel, tapDepth = depth_ / taps;
    double sum = double(bias_[column]) * biasScale(column);
    for (int64_t tap = 0; tap < taps; ++tap) {
      int64_t y = pixel / out[2] % out[1] * h.stride + tap / w.kernel * h.dilation - h.before;
      int64_t x = pixel % out[2] * w.stride + tap % w.kernel * w.dilation - w.before;
      if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) continue;
      const float* values = input.as<float>() + ((pixel / out[2] / out[1] * in[1] + y) * in[2] + x) * channels_;
      for (int64_t c = 0; c < tapDepth; ++c)
        sum += values[isDepthwise_ ? column : c] * weightAt(column, tap * tapDepth + c);
    }
    return sum;
  }

  /// Wide enough that few results are cut off.
  float resultScale() const {
    auto terms = static_cast<double>(depth_);
    return float(std::exp2(std::round(std::log2(spec_.weights >= Steps::Lowest ? terms / 4 : std::sqrt(terms) / 8))));
  }

  OwnedTensor expectedOf(const std::vector<OwnedTensor>& call) const {
    Dims sizes = resultSizes(call[0].sizes);
    std::vector<float> values;
    for (int64_t i = 0; i < sizes.product(); ++i) {
      double sum = sumAt(call[0].view(), i / columns_, i % columns_);
      double residual = spec_.hasResidual ? call[1].view().as<float>()[i] : 0;
      if (spec_.scheme != Scheme::Static) {
        values.push_back(float(spec_.hasResidual ? std::min<double>(sum + residual, kBound) : sum));
        continue;
      }
      double step = std::clamp<double>(std::nearbyint(float(sum) / resultScale()), -128 - kResultZero, 100);
      double value = step * resultScale();
      // The sum of two int8 tensors rounds ties upwards.
      if (spec_.hasResidual) value = std::clamp(std::floor(value + residual + 0.5), 0.0, 127.0);
      values.push_back(float(value));
    }
    return floatTensor(sizes, values);
  }

  uint32_t addFilter(XnnBuilder& b) const {
    using enum xnn::DataType;
    Dims sizes{isDepthwise_ ? 1 : columns_, spec_.rows.kernel, spec_.columns.kernel, channels_};
    if (spec_.input.size() == 2) sizes = {columns_, depth_};
    if (spec_.scheme == Scheme::Float16 || spec_.scheme == Scheme::BFloat16) {
      std::vector<uint16_t> halves;
      for (int64_t i = 0; i < columns_ * depth_; ++i) {
        auto weight = float(weightAt(i / depth_, i % depth_));
        convertElements(DType::F32, &weight, 1, spec_.scheme == Scheme::Float16 ? DType::F16 : DType::BF16,
                        &halves.emplace_back(), 1);
      }
      return b.setForm(b.constant(packed(DType::F16, sizes, halves)), {spec_.scheme == Scheme::Float16 ? F16 : BF16});
    }
    if (spec_.scheme != Scheme::Int4Groups && spec_.scheme != Scheme::Int4Channels) {
      uint32_t steps = b.constant(packed(DType::I8, sizes, weights_));
      return b.setForm(steps, {.dtype = QCInt8, .scales = scales_, .channelDim = isDepthwise_ ? 3 : 0});
    }
    std::vector<uint8_t> pairs;
    for (int64_t i = 0; i < columns_ * depth_; ++i) {
      if (i % depth_ % 2 == 0) pairs.push_back(0);
      pairs.back() |= (weights_[i] + 8) << (i % depth_ % 2 * 4);
    }
    XnnBuilder::Form form{.dtype = spec_.scheme == Scheme::Int4Groups ? QBInt4 : QCInt4, .scales = scales_};
    form.groupSize = spec_.groupSize;
    return b.setForm(b.constant(packed(DType::U8, {std::ssize(pairs)}, pairs)), form, sizes);
  }

  SourcePtr build() const {
    using enum xnn::DataType;
    using xnn::Operation;
    XnnBuilder b;
    uint32_t x = b.input(spec_.input);
    uint32_t residual = spec_.hasResidual ? b.input(resultSizes(spec_.input)) : 0;
    auto layerOf = [&](uint32_t input, uint32_t bias) {
      return b.layer({input, addFilter(b), bias, spec_.rows, spec_.columns, isDepthwise_});
    };
    if (spec_.scheme != Scheme::Static) {
      XnnBuilder::Form byRow{.dtype = QDInt8, .rowDims = spec_.input.size() - 1};
      if (spec_.scheme <= Scheme::Int4Channels) x = b.setForm(b.unary(Operation::Convert, x), byRow, spec_.input);
      uint32_t y = layerOf(x, b.constant(floatTensor({columns_}, {bias_.begin(), bias_.end()})));
      if (!spec_.hasResidual) return b.finish({y}, spec_.input.size());
      y = b.binary(Operation::Add, y, residual);
      b.bound(-INFINITY, kBound);
      return b.finish({y}, spec_.input.size());
    }
    auto rounded = [&](uint32_t floats) {
      return b.setForm(b.unary(Operation::Convert, floats), {QInt8, {kInputScale}, kInputZero});
    };
    XnnBuilder::Form biasForm{QCInt32};
    for (int64_t column = 0; column < columns_; ++column) biasForm.scales.push_back(biasScale(column));
    uint32_t other = spec_.hasResidual ? rounded(residual) : 0;
    uint32_t steps = rounded(x);
    uint32_t y = layerOf(steps, b.setForm(b.constant(packed(DType::I32, {columns_}, bias_)), biasForm));
    b.setForm(y, {QInt8, {resultScale()}, kResultZero});
    b.bound(-INFINITY, 100 * resultScale());
    if (spec_.hasResidual) {
      y = b.setForm(b.binary(Operation::Add, other, y), {QInt8, {1}, 0});
      b.bound(0, INFINITY);
    }
    return b.finish({b.unary(Operation::Convert, y)}, spec_.input.size());
  }

  LayerSpec spec_;
  bool isDepthwise_;
  int64_t channels_, columns_, depth_;
  Dice dice_;
  std::vector<float> scales_;
  std::vector<int8_t> weights_;
  std::vector<int32_t> bias_;
};

std::string stepFor(const LayerSpec& spec, const std::string& layer) {
  if (spec.hasResidual) return layer + " + Add";
  return spec.scheme == Scheme::Static ? layer + " + Convert" : layer;
}

TEST_CASE("kernels: fully connected layers with narrow weights, of every ragged size") {
  using enum Scheme;
  for (Scheme scheme : {Static, Dynamic, Int4Groups, Int4Channels, Int8Weights, Float16, BFloat16}) {
    bool hasResidual = false;
    for (auto [in, out] : {std::pair{2, 1}, {7, 19}, {33, 70}, {64, 8}, {130, 45}, {803, 131}}) {
      int depth = scheme == Int4Groups ? (in + 31) / 32 * 32 : in;
      LayerSpec spec{
          .scheme = scheme, .input = {in > 100 ? 37 : 150, depth}, .outputs = out, .hasResidual = hasResidual};
      if (depth == 64) spec.groupSize = 64;
      LayerTrial(spec).check(stepFor(spec, "FullyConnected"), {spec.input[0], 1, 2, 3, 5, 13});
      hasResidual = !hasResidual;
    }
  }
}

TEST_CASE("kernels: no sum saturates or overflows, whatever the steps") {
  using enum Steps;
  for (Scheme scheme : {Scheme::Static, Scheme::Dynamic, Scheme::Int4Groups}) {
    for (Steps weights : {Bell, Even, Extremes, Lowest, Highest}) {
      for (Steps inputs : {Extremes, Lowest, Highest}) {
        LayerSpec spec{.scheme = scheme, .input = {9, 1056}, .outputs = 21, .weights = weights, .inputs = inputs};
        LayerTrial(spec).check(stepFor(spec, "FullyConnected"), {9, 1});
      }
    }
  }
}

TEST_CASE("kernels: convolutions with narrow weights, strides, dilations and uneven padding") {
  using Window = XnnBuilder::Window;
  for (Scheme scheme : {Scheme::Static, Scheme::Dynamic, Scheme::Float16}) {
    for (auto [rows, columns] : {std::pair<Window, Window>{{1}, {1}},
                                 {{7, 2, 3, 3}, {7, 2, 3, 3}},
                                 {{3, 1, 0, 4}, {2, 3, 5, 0}},
                                 {{3, 2, 1, 1, 3}, {3, 1, 2, 2, 2}}}) {
      for (int64_t channels : {3, 20}) {
        LayerSpec spec{scheme, {2, 11, 9, channels}, 27, rows, columns};
        spec.hasResidual = channels > 3;
        LayerTrial(spec).check(stepFor(spec, "Convolution"), {2, 1});
      }
    }
  }
}

/// ARM multiplies int16s no faster than floats, so it convolves integers directly.
#if defined(__SSE2__)
constexpr const char* kIntegerWinograd = "Winograd";
#else
constexpr const char* kIntegerWinograd = "Convolution";
#endif

TEST_CASE("kernels: Winograd's algorithm is exact on integers, and is left when its sums could wrap around") {
  using enum Steps;
  for (Scheme scheme : {Scheme::Static, Scheme::Dynamic}) {
    for (auto [weights, inputs] : {std::pair{Bell, Even}, {Extremes, Extremes}, {Lowest, Lowest}, {Highest, Lowest}}) {
      // 224 channels of -128 are within 2% of the limit.
      for (int64_t channels : {20, 224}) {
        LayerSpec spec{scheme, {2, 7, 10, channels}, 19, {3, 1, 1, 1}, {3, 1, 0, 2}, weights, inputs};
        spec.hasResidual = weights == Bell;
        LayerTrial(spec).check(stepFor(spec, kIntegerWinograd), {2, 1});
      }
    }
    LayerSpec spec{scheme, {1, 8, 8, 240}, 17, {3, 1, 1, 1}, {3, 1, 1, 1}, Lowest, Lowest};
    LayerTrial(spec).check(stepFor(spec, "Convolution"), {1});
    spec = {scheme, {1, 45, 38, 16}, 70, {3, 1, 1, 1}, {3, 1, 1, 1}};
    LayerTrial(spec).check(stepFor(spec, kIntegerWinograd), {1});
  }
  for (Scheme scheme : {Scheme::Float16, Scheme::BFloat16}) {
    LayerSpec spec{scheme, {1, 9, 14, 134}, 37, {3, 1, 1, 1}, {3, 1, 1, 1}, Even};
    LayerTrial(spec).check("Winograd", {1});
  }
}

TEST_CASE("kernels: depthwise convolutions of int8 images") {
  for (uint32_t kernel : {3, 5, 7}) {
    for (uint32_t stride : {1, 2}) {
      XnnBuilder::Window window{kernel, stride, kernel / 2, kernel / 2 - stride + 1};
      LayerSpec spec{Scheme::Static, {2, 13, 17, 11 + 8 * kernel}, 0, window, window};
      spec.weights = spec.inputs = stride == 1 ? Steps::Even : Steps::Extremes;
      spec.hasResidual = kernel == 5;
      LayerTrial(spec).check(stepFor(spec, "DepthwiseConvolution"), {2, 1});
    }
  }
}

TEST_CASE("kernels: every float16 widens to its value") {
  constexpr int64_t kCount = 1 << 16;
  // Each column has one of them, and a zero in the other half of its word.
  for (int half : {0, 1}) {
    std::vector<uint16_t> halves(2 * kCount);
    std::vector<float> values(kCount);
    for (int64_t i = 0; i < kCount; ++i) halves[2 * i + half] = uint16_t(i);
    convertElements(DType::F16, &halves[half], 2, DType::F32, values.data(), kCount);
    XnnBuilder b;
    uint32_t x = b.input({2, 2});
    uint32_t filter = b.setForm(b.constant(packed(DType::F16, {kCount, 2}, halves)), {xnn::DataType::F16});
    uint32_t y = b.layer({x, filter, b.constant(floatTensor({kCount}, std::vector<float>(kCount)))});
    std::vector<float> twice = values;
    twice.insert(twice.end(), values.begin(), values.end());
    checkOnEveryKernel({.program = b.finish({y}, 2),
                        .calls = {{floatTensor({1, 2}, {1, 1})}, {floatTensor({2, 2}, {1, 1, 1, 1})}},
                        .expected = {floatTensor({1, kCount}, values), floatTensor({2, kCount}, twice)},
                        .step = "FullyConnected"});
  }
}

TEST_CASE("kernels: rows of zeros, of tiny or huge numbers, and with a NaN or an infinity, are quantized alone") {
  constexpr int64_t kDepth = 40000;
  XnnBuilder b;
  uint32_t x = b.input({6, kDepth});
  x = b.setForm(b.unary(xnn::Operation::Convert, x), {.dtype = xnn::DataType::QDInt8, .rowDims = 1}, Dims{6, kDepth});
  std::vector<int8_t> weights(kDepth);
  weights[7] = 1;
  uint32_t filter = b.setForm(b.constant(packed(DType::I8, {1, kDepth}, weights)), {xnn::DataType::QCInt8, {1}});
  SourcePtr program = b.finish({b.layer({x, filter, b.number(0)})}, 2);
  for (float seen : {0.0F, 0x1p-100F, 3e38F}) {
    std::vector<float> values(4 * kDepth);
    for (int64_t row = 0; row < 4; ++row) values[row * kDepth + 7] = seen;
    values[9] = -seen;
    values[2 * kDepth - 1] = NAN;
    values[2 * kDepth] = -INFINITY;
    checkOnEveryKernel({.program = program,
                        .calls = {{floatTensor({4, kDepth}, values)}},
                        .expected = {floatTensor({4, 1}, {seen, NAN, NAN, seen})},
                        .tolerance = 1.0 / 250,
                        .isExactAcrossKernels = true,
                        .step = "Quantize"});
  }
}

}  // namespace
}  // namespace ptec
