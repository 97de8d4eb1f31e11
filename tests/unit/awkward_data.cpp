// Every step of the XNNPACK delegate, on data that is unlike noise, against the interpreter.
#include <cmath>
#include <set>

#include "backends/xnnpack/delegate/backend.h"
#include "cpu/engine.h"
#include "program_builder.h"
#include "ptec/compiler/decompose/all_ops.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

enum class Data : uint8_t { Flat, Offset, Whole, Holed, Spiked, NonFinite, Tiny, Wide };
constexpr std::string_view kDataNames[] = {"flat", "offset", "whole", "holed", "spiked", "non-finite", "tiny", "wide"};

OwnedTensor tensorOf(Data data, const Dims& sizes, Dice& dice) {
  std::vector<float> values = floatsOf(randomTensor(sizes, dice.roll(0, 1 << 30)).view());
  auto any = [&]() -> float& { return values[dice.roll(0, std::ssize(values) - 1)]; };
  float level = any();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    float& x = values[i];
    bool isInHole = i % sizes.back() > 2 && i / sizes.back() % sizes[sizes.size() - 2] > 1;
    if (data == Data::Flat) x = level;
    if (data == Data::Offset) x += 203;
    if (data == Data::Whole) x = std::round(4 * x);
    if (data == Data::Holed && isInHole) x = 0;
    if (data == Data::Tiny) x *= 0x1p-130F;
    if (data == Data::Wide) x *= 110;
  }
  if (data == Data::Spiked) any() = 1e9F;
  if (data == Data::NonFinite) {
    for (float special : {NAN, INFINITY, -INFINITY}) {
      if (dice.roll(0, 2) > 0) any() = special;
    }
  }
  return floatTensor(sizes, values);
}

/// Builds a method of one output.
class Net {
 public:
  Val input(const Shape& shape) {
    method_.inputs.push_back({format("x{}", method_.inputs.size())});
    return b_[method_.graph->addInput({DType::F32, shape}, method_.inputs.back().name)];
  }
  Val constant(const OwnedTensor& tensor) { return b_.constant(Constant::of(tensor)); }
  Val weight(const Dims& sizes) { return constant(randomTensor(sizes, ++seed_)); }
  Val convolve(Val x, int64_t outputs, int64_t kernel, int64_t groups = 1, Val bias = {}) {
    return x.op("conv2d", weight({outputs, x.size(1).fixed() / groups, kernel, kernel}), bias, 1, kernel / 2, 1,
                groups);
  }
  Method finish(Val output) {
    method_.graph->outputs.push_back(output.value());
    method_.outputs.emplace_back();
    return std::move(method_);
  }

 private:
  Method method_{.graph = std::make_unique<Graph>(allOps())};
  Builder b_{*method_.graph};
  uint32_t seed_ = 0;
};

/// How near a finite result has to be.
enum class Nearness : uint8_t {
  /// Within 2e-6 of itself.
  Own,
  /// Within 1e-4 of the magnitudes that are usual in the result, as sums cancel; but a zero stays a zero.
  Sum,
  /// The same without the zeros, for a sum with a bias or a curve after it.
  Rounded,
  /// As `Sum`, and equal on whole numbers.
  Exact,
};

/// The first element that is wrong, or nothing.
std::string firstFault(const Tensor& actual, const Tensor& expected, Nearness nearness, Data data) {
  if (actual.sizes != expected.sizes) return format("the sizes {}, not {}", actual.sizes, expected.sizes);
  std::vector<float> got = floatsOf(actual), wanted = floatsOf(expected);
  // Results that a spike has reached are large, and must not excuse errors in the others.
  auto groupOf = [&](float x) { return data == Data::Spiked && std::abs(x) > 1e3F ? 1 : 0; };
  std::array<double, 2> usual{};
  for (float x : wanted) {
    if (std::isfinite(x)) usual[groupOf(x)] = std::max<double>(usual[groupOf(x)], std::abs(x));
  }
  for (size_t i = 0; i < got.size(); ++i) {
    bool mustEqual = !std::isfinite(wanted[i]) || (nearness == Nearness::Exact && data == Data::Whole) ||
                     (nearness != Nearness::Rounded && data == Data::Holed && wanted[i] == 0);
    double allowed =
        nearness == Nearness::Own ? 2e-6 * std::abs(wanted[i]) + 0x1p-148 : 1e-4 * usual[groupOf(wanted[i])] + 0x1p-144;
    bool isRight = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])) ||
                   (!mustEqual && std::abs(double{got[i]} - wanted[i]) <= allowed);
    if (!isRight) return format("element {} is {}, not {}", i, got[i], wanted[i]);
  }
  return "";
}

/// Runs `method` on each kind of data with each engine config, and checks that some config ran `step`.
void checkOnAwkwardData(const std::string& step, Nearness nearness, const Method& method, int rounds = 3) {
  INFO(step);
  ConvertOptions options;
  options.useBackend("xnnpack");
  SourcePtr program = programOf(method, options);
  std::vector<Session> sessions;
  for (const cpu::EngineConfig& config : cpu::supportedConfigs()) {
    sessions.emplace_back(program, LoadOptions{.threads = 2}, std::array{xnnpackBackend(config)});
  }
  StepNames observed;
  Dice dice(1);
  for (size_t trial = 0; trial < rounds * std::size(kDataNames); ++trial) {
    auto data = static_cast<Data>(trial % std::size(kDataNames));
    Calls calls = randomCalls(method, dice, 1);
    for (OwnedTensor& input : calls[0]) input = tensorOf(data, input.sizes, dice);
    OwnedTensor expected = interpret(method, calls)[0][0];
    for (size_t config = 0; config < sessions.size(); ++config) {
      INFO(format("{} data, trial {}, config {}", kDataNames[static_cast<size_t>(data)], trial, config));
      Tensor actual = sessions[config].run("forward", viewsOf(calls[0]), &observed)[0];
      CHECK(firstFault(actual, expected.view(), nearness, data) == "");
    }
  }
  std::set<std::string> names(observed.names.begin(), observed.names.end());
  INFO(join(names));
  CHECK(names.contains(step));
}

template <class Body>
Method methodOf(const Shape& shape, Body body) {
  Net net;
  return net.finish(body(net, net.input(shape)));
}

TEST_CASE("awkward data: functions of one element") {
  for (auto [op, step] : {std::pair{"relu", "Clamp"},
                          {"hardtanh", "Clamp"},
                          {"sigmoid", "Sigmoid"},
                          {"silu", "Silu"},
                          {"tanh", "Tanh"},
                          {"exp", "Exp"},
                          {"hardswish", "Hardswish"},
                          {"elu", "Elu"},
                          {"leaky_relu", "LeakyRelu"},
                          {"abs", "Abs"},
                          {"floor", "Floor"}}) {
    checkOnAwkwardData(step, Nearness::Own, methodOf({9, 131}, [op = op](Net&, Val x) { return x.op(op); }));
  }
  for (auto [form, step] : {std::pair{"none", "Gelu"}, {"tanh", "TanhGelu"}}) {
    checkOnAwkwardData(step, Nearness::Rounded,
                       methodOf({9, 131}, [form = form](Net&, Val x) { return x.op("gelu", std::string(form)); }));
  }
}

TEST_CASE("awkward data: arithmetic that broadcasts, with bounds") {
  for (auto [op, step] : {std::pair{"add.Tensor", "Add"},
                          {"sub.Tensor", "Subtract"},
                          {"mul.Tensor", "Multiply"},
                          {"div.Tensor", "Divide"},
                          {"minimum", "Minimum"},
                          {"maximum", "Maximum"}}) {
    for (const Shape& other : {Shape{3, 2, 67, 43}, Shape{2, 1, 43}, Shape{3, 1, 67, 1}}) {
      auto body = [&, op = op](Net& net, Val x) { return net.input(other).op(op, x).op("relu"); };
      checkOnAwkwardData(step, Nearness::Own, methodOf({3, 2, 67, 43}, body), 1);
    }
  }
}

TEST_CASE("awkward data: pools, resizing, means and softmax") {
  Shape image{2, 5, 9, 11};
  checkOnAwkwardData("MaxPool", Nearness::Own,
                     methodOf(image, [](Net&, Val x) { return x.op("max_pool2d", 3, 2, 1).op("relu"); }));
  checkOnAwkwardData("AveragePool", Nearness::Exact,
                     methodOf(image, [](Net&, Val x) { return x.op("avg_pool2d", 2, 2, 1); }));
  for (const Dims& sizes : {Dims{20, 7}, Dims{9, 22}}) {
    checkOnAwkwardData("ResizeBilinear", Nearness::Sum, methodOf(image, [&](Net&, Val x) {
                         return x.op("upsample_bilinear2d.vec", sizes, sizes[0] == 9, Arg());
                       }));
  }
  checkOnAwkwardData("Softmax", Nearness::Own, methodOf({4, 3001}, [](Net&, Val x) { return x.op("softmax.int", 1); }));
  Sym height = Sym::symbol("h", {200, 300}), width = Sym::symbol("w", {200, 300});
  for (const Shape& shape : {image, Shape{2, 19, 24, 28}, Shape{1, 1, 251, 523}, Shape{1, 3, height, width}}) {
    checkOnAwkwardData("GlobalAveragePool", Nearness::Exact,
                       methodOf(shape, [](Net&, Val x) { return x.mean({2, 3}, true); }), 1);
  }
}

TEST_CASE("awkward data: convolutions") {
  Shape image{2, 18, 13, 14};
  checkOnAwkwardData("Winograd", Nearness::Sum, methodOf(image, [](Net& n, Val x) { return n.convolve(x, 21, 3); }));
  checkOnAwkwardData("Winograd", Nearness::Sum,
                     methodOf({1, 16, 6, 7}, [](Net& n, Val x) { return n.convolve(x, 16, 3); }));
  checkOnAwkwardData("Winograd + Add", Nearness::Rounded, methodOf(image, [](Net& n, Val x) {
                       return (n.convolve(x, 18, 3, 1, n.weight({18})) + x).op("relu");
                     }));
  checkOnAwkwardData("Convolution + Hardswish", Nearness::Rounded,
                     methodOf(image, [](Net& n, Val x) { return n.convolve(x, 9, 1).op("hardswish"); }));
  // Depthwise ones of 1 x 1 and grouped ones are XNNPACK's.
  for (int64_t kernel : {1, 3}) {
    checkOnAwkwardData("DepthwiseConvolution", Nearness::Sum,
                       methodOf(image, [&](Net& n, Val x) { return n.convolve(x, 18, kernel, 18).op("relu"); }));
  }
  checkOnAwkwardData("Convolution", Nearness::Sum,
                     methodOf(image, [](Net& n, Val x) { return n.convolve(x, 6, 3, 3).op("relu"); }));
  checkOnAwkwardData("TransposedConvolution", Nearness::Sum, methodOf(image, [](Net& n, Val x) {
                       return x.op("conv_transpose2d.input", n.weight({18, 2, 2, 2}), Val(), 2).op("relu");
                     }));
}

TEST_CASE("awkward data: a filter of whole numbers gives whole numbers") {
  Dice dice(2);
  Dims sizes{16, 16, 3, 3};
  for (const OwnedTensor& filter :
       {floatTensor(sizes, std::vector<float>(sizes.product(), 1)), tensorOf(Data::Whole, sizes, dice)}) {
    checkOnAwkwardData("Convolution", Nearness::Exact, methodOf({1, 16, 12, 12}, [&](Net& n, Val x) {
                         return x.op("conv2d", n.constant(filter), Val(), 1, 1);
                       }));
  }
}

TEST_CASE("awkward data: matrix products") {
  checkOnAwkwardData("FullyConnected + Add", Nearness::Rounded, methodOf({7, 33}, [](Net& n, Val x) {
                       return (x.op("linear", n.weight({33, 33}), n.weight({33})) + x).op("relu");
                     }));
  for (int64_t depth : {9, 20000}) {
    checkOnAwkwardData("BatchMatrixMultiply", Nearness::Exact,
                       methodOf({2, 3, depth}, [&](Net& n, Val x) { return x.op("matmul", n.input({depth, 2})); }));
    checkOnAwkwardData("BatchMatrixMultiply", Nearness::Exact,
                       methodOf({2, 3, depth}, [](Net&, Val x) { return x.op("matmul", x.transpose(1, 2)); }));
  }
}

TEST_CASE("awkward data: attention, whose mask hides the last keys") {
  std::vector<float> mask(12);
  std::fill(mask.begin() + 5, mask.end(), -INFINITY);
  checkOnAwkwardData(
      "Attention", Nearness::Rounded,
      methodOf({2, 12, 6},
               [&](Net& n, Val x) {
                 // Scores that are in the thousands would round differently enough to change the weights.
                 Val keys = n.input({2, 12, 6}).op("sin") + n.input({2, 12, 6}) * 0;
                 Val scores = n.weight({2, 7, 6}).op("matmul", keys.transpose(1, 2));
                 return (scores + n.constant(floatTensor({12}, mask))).op("softmax.int", 2).op("matmul", x);
               }),
      6);
}

TEST_CASE("attention that holds only at the largest sizes runs unfused at the others") {
  Sym count = Sym::symbol("n", {2, 4});
  Method method = methodOf({4, count, 8}, [&](Net& n, Val queries) {
    Val scores = queries.view({count, 4, 8}).op("matmul", n.input({count, 5, 8}).transpose(1, 2));
    return scores.op("softmax.int", 2).op("matmul", n.input({count, 5, 3}));
  });
  Dice dice(3);
  Calls calls = randomCalls(method, dice, 12);
  checkClose(convertAndRun(method, "xnnpack", calls), interpret(method, calls));
}

TEST_CASE("a mean reads planes in place of their transpose only if it averages whole ones") {
  Dice dice(5);
  for (const Shape& images : {Shape{2, 9, 11, 5}, Shape{18, 11, 1, 5}, Shape{1, 18, 11, 5}}) {
    Method method =
        methodOf({2, 5, 9, 11}, [&](Net&, Val x) { return x.permute({0, 2, 3, 1}).view(images).mean({1, 2}, true); });
    Calls calls = randomCalls(method, dice, 1);
    checkClose(convertAndRun(method, "xnnpack", calls), interpret(method, calls));
  }
}

TEST_CASE("a mean over a flat megapixel does not drift") {
  Method method = methodOf({1, 3, 1080, 960}, [](Net&, Val x) { return x.mean({2, 3}, false); });
  Calls calls{{floatTensor({1, 3, 1080, 960}, std::vector<float>(size_t{3} * 1080 * 960, 0.7F))}};
  for (float mean : floatsOf(convertAndRun(method, "xnnpack", calls)[0][0].view())) CHECK(std::abs(mean - 0.7F) < 1e-7);
}

TEST_CASE("a NaN spoils its row of a dynamically quantized layer") {
  Method method = methodOf({3, 64}, [](Net& n, Val x) { return x.op("linear", n.weight({32, 64})).op("relu"); });
  ConvertOptions options;
  options.useBackend("xnnpack");
  options.quantization = Quantization::Int8Dynamic;
  std::vector<float> values(size_t{3} * 64, 0.5F);
  values[70] = NAN;
  std::vector<float> results =
      floatsOf(runProgram(programOf(method, options), {{floatTensor({3, 64}, values)}})[0][0].view());
  for (size_t i = 0; i < results.size(); ++i) CHECK(std::isnan(results[i]) == (i / 32 == 1));
}

TEST_CASE("a NaN is refused where it would become an int8 activation") {
  Method method = methodOf({1, 16, 2, 2}, [](Net& n, Val x) { return n.convolve(n.convolve(x, 32, 3), 32, 3); });
  Dice dice(4);
  ConvertOptions options;
  options.useBackend("xnnpack");
  options.quantization = Quantization::Int8;
  Calls calls = options.calibration["forward"] = randomCalls(method, dice, 1);
  SourcePtr program = programOf(method, options);
  CHECK(errorOf([&] { runProgram(program, calls); }) == "no error");
  std::vector<float> values = floatsOf(calls[0][0].view());
  values[9] = NAN;
  calls[0][0] = floatTensor({1, 16, 2, 2}, values);
  CHECK(errorOf([&] { runProgram(program, calls); }) == doctest::Contains("a NaN has reached"));
}

}  // namespace
}  // namespace ptec
