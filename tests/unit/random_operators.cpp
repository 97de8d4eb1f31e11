// Random operators cannot repeat PyTorch's sequence, so they are judged by their distributions.
#include <cmath>
#include <numbers>
#include <numeric>

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/service/convert.h"
#include "ptec/session/session.h"
#include "testing.h"

namespace ptec {
namespace {

constexpr int64_t kDraws = 20000;

/// The results of two calls of one program, in which `draw` gets a float32 vector of `kDraws` times 0.25.
std::array<std::vector<double>, 2> drawTwice(FunctionRef<Val(Val)> draw) {
  Model model(1);
  model[0].graph = std::make_unique<Graph>(allOps());
  Builder b(*model[0].graph);
  b.graph.outputs = {draw(b.full({kDraws}, 0.25, DType::F32)).to(DType::F64).value()};
  model[0].outputs.emplace_back();
  MemorySink program;
  convert(model, program);
  Session session(memorySource("random", Buffer::copyOf(program.bytes())));
  std::array<std::vector<double>, 2> calls;
  for (std::vector<double>& values : calls) {
    Tensor output = session.run("forward", {})[0];
    values.assign(output.as<double>(), output.as<double>() + output.numel());
  }
  return calls;
}

/// The share of draws that are at most each point must be the distribution function there, within five deviations.
void checkDistribution(std::string_view name, FunctionRef<Val(Val)> draw,
                       std::initializer_list<std::pair<double, double>> shares) {
  INFO(name);
  auto [values, next] = drawTwice(draw);
  CHECK(values != next);
  for (auto [point, share] : shares) {
    INFO(point);
    auto count = static_cast<double>(std::ranges::count_if(values, [&](double x) { return x <= point; }));
    CHECK(std::abs(count / kDraws - share) <= 5 * std::sqrt(share * (1 - share) / kDraws));
  }
}

TEST_CASE("random operators follow their distributions, and draw anew on each call") {
  using std::numbers::e;
  checkDistribution("rand", [](Val x) { return x.op("rand_like"); }, {{-1e-9, 0}, {0.3, 0.3}, {1 - 1e-9, 1}});
  checkDistribution("float16", [](Val x) { return x.op("rand_like", DType::F16); }, {{0.5, 0.5}, {1 - 1e-9, 1}});
  checkDistribution("randn", [](Val x) { return x.op("randn_like"); }, {{-2, 0.02275}, {0, 0.5}, {1, 0.84134}});
  checkDistribution("uniform", [](Val x) { return x.op("uniform", -1, 3); }, {{-1.001, 0}, {0, 0.25}, {3, 1}});
  checkDistribution("randint", [](Val x) { return x.op("randint_like.low_dtype", -2, 2); },
                    {{-3, 0}, {-2, 0.25}, {0, 0.75}, {1, 1}});
  checkDistribution("normal", [](Val x) { return x.op("normal.Tensor_float", 2); }, {{0.25, 0.5}, {2.25, 0.84134}});
  checkDistribution("log_normal", [](Val x) { return x.op("log_normal", 1, 2); },
                    {{0, 0}, {e, 0.5}, {e * e * e, 0.84134}});
  checkDistribution("exponential", [](Val x) { return x.op("exponential", 2); }, {{0, 0}, {0.5, 1 - 1 / e}});
  checkDistribution("cauchy", [](Val x) { return x.op("cauchy", 1, 2); }, {{-1, 0.25}, {1, 0.5}, {3, 0.75}});
  checkDistribution("geometric", [](Val x) { return x.op("geometric", 0.25); }, {{0, 0}, {1, 0.25}, {2, 0.4375}});
  checkDistribution("bernoulli", [](Val x) { return x.op("bernoulli"); }, {{-1, 0}, {0, 0.75}, {1, 1}});
  for (bool replacement : {false, true}) {
    auto draw = [&](Val x) { return (x.unsqueeze(1) * x.builder().arange(4)).op("multinomial", 1, replacement); };
    checkDistribution("multinomial", draw, {{0, 0}, {1, 1.0 / 6}, {2, 0.5}, {3, 1}});
  }
}

TEST_CASE("randperm gives each position once") {
  auto [values, next] = drawTwice([](Val x) { return x.builder().op("randperm", 100); });
  std::vector<double> positions(100);
  std::iota(positions.begin(), positions.end(), 0);
  CHECK(std::ranges::is_permutation(values, positions));
  CHECK(values != next);
}

}  // namespace
}  // namespace ptec
