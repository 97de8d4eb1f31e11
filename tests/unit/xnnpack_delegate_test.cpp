// Our own products, on every instruction set that this processor has, against XNNPACK running the same graph.
#include <cmath>

#include "backends/xnnpack/delegate/backend.h"
#include "cpu/engine.h"
#include "program_builder.h"
#include "testing.h"

namespace ptec {
namespace {

using Op = xnn::Operation;
using Window = XnnBuilder::Window;
using Call = std::vector<OwnedTensor>;

Call randomCall(const std::vector<Dims>& shapes) {
  Call call;
  for (const Dims& sizes : shapes) call.push_back(randomTensor(sizes, 100 + call.size()));
  return call;
}

struct Run {
  std::vector<OwnedTensor> results;
  std::string steps;
};

Run runOn(Session& session, const Call& call) {
  StepNames observed;
  Run run;
  for (const Tensor& result : session.run("forward", viewsOf(call), &observed)) {
    run.results.push_back(OwnedTensor::copyOf(result));
  }
  run.steps = join(observed.names);
  return run;
}

/// Checks the results of `calls` against XNNPACK's products, and that ours ran as `steps`.
void compare(const SourcePtr& program, const std::vector<Call>& calls, const std::string& steps) {
  std::vector<cpu::EngineConfig> configs = cpu::supportedConfigs();
  Session reference(program, {}, std::array{xnnpackBackend(configs.back())});
  configs.pop_back();
  REQUIRE(!configs.empty());
  for (const cpu::EngineConfig& config : configs) {
    if (!config.own.plainFloats) continue;
    for (int threads : {1, 3}) {
      CAPTURE(config.name);
      CAPTURE(threads);
      Session session(program, {.threads = threads}, std::array{xnnpackBackend(config)});
      for (const Call& call : calls) {
        Run expected = runOn(reference, call), actual = runOn(session, call);
        for (size_t i = 0; i < expected.results.size(); ++i) {
          CHECK(relativeError(actual.results[i].view(), expected.results[i].view()) < 1e-5);
        }
        CHECK(actual.steps == steps);
      }
    }
  }
}

uint32_t silu(XnnBuilder& b, uint32_t x) { return b.binary(Op::Multiply, b.unary(Op::Sigmoid, x), x); }

uint32_t tanhGelu(XnnBuilder& b, uint32_t x, float cubic = 0.044715F) {
  uint32_t cube = b.binary(Op::Multiply, b.unary(Op::Square, x), x);
  uint32_t inner = b.binary(Op::Add, x, b.binary(Op::Multiply, cube, b.number(cubic)));
  uint32_t gate = b.unary(Op::Tanh, b.binary(Op::Multiply, b.number(0.79788456F), inner));
  uint32_t raised = b.binary(Op::Add, gate, b.number(1));
  return b.binary(Op::Multiply, b.binary(Op::Multiply, x, b.number(0.5F)), raised);
}

TEST_CASE("fully connected layers of every ragged size") {
  for (auto [in, out] : {std::pair{1, 1}, {7, 19}, {33, 70}, {1601, 131}}) {
    for (bool transposed : {false, true}) {
      XnnBuilder b;
      uint32_t y = b.linear(b.input({400, in}), in, out, transposed);
      y = b.binary(Op::Add, b.input({400, out}), y);
      b.bound(-1, static_cast<float>(in) / 50);
      std::vector<Call> calls;
      for (int64_t rows : {400, 1, 2, 3, 5, 13}) calls.push_back(randomCall({{rows, in}, {rows, out}}));
      compare(b.finish({y}, 2), calls, "FullyConnected + Add");
    }
  }
}

TEST_CASE("convolutions with strides, dilations and uneven padding") {
  for (auto [rows, columns] : {std::pair<Window, Window>{{1}, {1}},
                               {{1, 2}, {1, 2}},
                               {{7, 2, 3, 3}, {7, 2, 3, 3}},
                               {{3, 1, 0, 4}, {2, 3, 5, 0}},
                               {{1}, {3, 1, 2, 2, 2}},
                               {{3, 2, 1, 1, 3}, {4, 4}}}) {
    XnnBuilder b;
    uint32_t y = silu(b, b.convolve(b.input({2, 21, 19, 3}), 3, 21, rows, columns, rows.kernel != 3));
    compare(b.finish({y}, 4), {randomCall({{2, 21, 19, 3}}), randomCall({{1, 8, 5, 3}})}, "Convolution + Silu");
  }
}

TEST_CASE("3 x 3 convolutions use Winograd's algorithm") {
  for (int64_t side : {6, 45}) {
    for (auto [before, after] : {std::pair{1U, 1U}, {0U, 2U}, {2U, 0U}}) {
      XnnBuilder b;
      uint32_t x = b.input({2, side, side + 1, 19});
      uint32_t y = b.convolve(x, 19, 70, {3, 1, 1, 1}, {3, 1, before, after}, false);
      y = b.convolve(b.unary(Op::Gelu, y), 70, 19, {3, 1, before, after}, {3, 1, 1, 1});
      y = b.unary(Op::Clamp, b.binary(Op::Add, y, x));
      b.bound(0, INFINITY);
      compare(b.finish({y}, 4), {randomCall({{2, side, side + 1, 19}}), randomCall({{1, 1, 5, 19}})},
              "Winograd + Gelu, Winograd + Add");
    }
  }
}

TEST_CASE("depthwise convolutions") {
  for (uint32_t kernel : {3, 5, 7}) {
    for (uint32_t stride : {1, 2}) {
      XnnBuilder b;
      Window window{kernel, stride, kernel / 2, kernel / 2 + 1};
      uint32_t y = b.convolve(b.input({2, 9, 40, 37}), 37, 0, window, window, stride == 1);
      b.bound(0, 2);
      compare(b.finish({y}, 4), {randomCall({{2, 9, 40, 37}}), randomCall({{1, 1, 2, 37}})}, "DepthwiseConvolution");
    }
  }
}

TEST_CASE("activations are recognised however they are spelled, and only then") {
  auto spread = [](XnnBuilder& b) { return b.binary(Op::Multiply, b.input({5, 999}), b.number(9)); };
  std::vector<Call> calls{randomCall({{5, 999}})};
  XnnBuilder spelled;
  compare(spelled.finish({tanhGelu(spelled, spread(spelled))}, 2), calls, "Multiply, TanhGelu");
  XnnBuilder other;
  compare(other.finish({tanhGelu(other, spread(other), 0.0447F)}, 2), calls,
          "Multiply, Square, Multiply, Multiply, Add, Multiply, Tanh, Add, Multiply, Multiply");
  XnnBuilder shared;
  uint32_t sums = shared.linear(shared.input({5, 999}), 999, 9);
  compare(shared.finish({silu(shared, sums), sums}, 2), calls, "FullyConnected, Silu");
  XnnBuilder bounded;
  sums = bounded.linear(bounded.input({5, 999}), 999, 9);
  bounded.bound(-1, 1);
  compare(bounded.finish({silu(bounded, sums)}, 2), calls, "FullyConnected, Silu");
}

TEST_CASE("PReLU is recognised from its two clamps, if they meet at zero") {
  auto prelu = [](float knee) {
    XnnBuilder b;
    uint32_t x = b.input({5, 1, 99});
    uint32_t positive = b.unary(Op::Clamp, x);
    b.bound(knee, INFINITY);
    uint32_t negative = b.unary(Op::Clamp, x);
    b.bound(-INFINITY, 0);
    return b.finish({b.binary(Op::Add, positive, b.binary(Op::Multiply, negative, b.input({3, 99})))}, 3);
  };
  std::vector<Call> calls{randomCall({{5, 1, 99}, {3, 99}})};
  compare(prelu(0), calls, "Prelu");
  compare(prelu(0.25), calls, "Clamp, Clamp, Multiply, Add");
}

TEST_CASE("attention is one step, with its transposes, scale and mask") {
  constexpr int64_t kHeads = 2, kDepth = 10;
  XnnBuilder b;
  auto heads = [&](int64_t length, const std::vector<uint32_t>& order) {
    return b.transpose(b.reshape(b.input({2, length, kHeads * kDepth}), {2, 0, kHeads, kDepth}), order);
  };
  uint32_t q = heads(101, {0, 2, 1, 3}), k = heads(77, {0, 2, 3, 1}), v = heads(77, {0, 2, 1, 3});
  uint32_t scores = b.binary(Op::BatchMatrixMultiply, b.binary(Op::Multiply, q, b.number(1.5F)), k);
  uint32_t weights = b.unary(Op::Softmax, b.binary(Op::Add, scores, b.input({2, 1, 101, 77})));
  uint32_t mixed = b.binary(Op::BatchMatrixMultiply, weights, v);
  uint32_t y = b.transpose(b.binary(Op::Multiply, mixed, b.input({101, 1})), {0, 2, 1, 3});

  std::vector<Call> calls;
  for (auto [queries, keys] : {std::pair<int64_t, int64_t>{101, 77}, {1, 16}, {3, 1}}) {
    Dims memory{2, keys, kHeads * kDepth};
    Call& call = calls.emplace_back(
        randomCall({{2, queries, kHeads * kDepth}, memory, memory, {2, 1, queries, keys}, {queries, 1}}));
    // Each row hides a different number of its last keys.
    for (int64_t row = 0; row < 2 * queries; ++row) {
      float* mask = call[3].view().as<float>() + row * keys;
      std::fill(mask + std::min(1 + row * 7 % 60, keys), mask + keys, -INFINITY);
    }
  }
  compare(b.finish({y}, 4), calls, "Attention");
}

TEST_CASE("empty tensors pass through, and shapes that disagree are refused") {
  XnnBuilder b;
  uint32_t y = b.linear(b.input({8, 4}), 4, 3);
  Session session(b.finish({b.binary(Op::Subtract, y, b.input({8, 3}))}, 2));
  auto run = [&](const Dims& x, const Dims& other) {
    return session.run("forward", viewsOf(randomCall({x, other})))[0].sizes;
  };
  CHECK(run({0, 4}, {0, 3}) == Dims{0, 3});
  CHECK(errorOf([&] { run({2, 3}, {2, 3}); }) == doctest::Contains("do not fit the input [2, 3]"));
  CHECK(errorOf([&] { run({2, 4}, {3, 3}); }) == doctest::Contains("cannot be broadcast"));
  CHECK(run({5, 4}, {1, 3}) == Dims{5, 3});
}

}  // namespace
}  // namespace ptec
