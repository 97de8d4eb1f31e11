// Sampling, and what a generator reads. tests/conformance compares whole models with transformers.
#include <cmath>
#include <numeric>

#include "llm/generation/sampling.h"
#include "program_builder.h"
#include "testing.h"

namespace ptec {
namespace {

/// How often each token is drawn.
std::vector<double> sharesOf(const std::vector<float>& logits, const SamplingOptions& options) {
  constexpr int kDraws = 20'000;
  std::vector<double> shares(logits.size());
  for (int position = 0; position < kDraws; ++position) shares[sample(logits, options, position)] += 1.0 / kDraws;
  return shares;
}

void checkShares(const SamplingOptions& options, std::vector<double> weights) {
  std::vector<double> shares =
      sharesOf({std::log(1.F), std::log(4.F), -INFINITY, std::log(3.F), std::log(2.F)}, options);
  double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (size_t token = 0; token < shares.size(); ++token) {
    CHECK(std::abs(shares[token] - weights[token] / total) < 0.012);
    CHECK((shares[token] == 0) == (weights[token] == 0));
  }
}

TEST_CASE("tokens are drawn in proportion to their probabilities") {
  checkShares({}, {0, 1, 0, 0, 0});
  checkShares({.temperature = 1}, {1, 4, 0, 3, 2});
  checkShares({.temperature = 0.5}, {1, 16, 0, 9, 4});
  checkShares({.temperature = 1e-300}, {0, 1, 0, 0, 0});
  checkShares({.temperature = 1, .topK = 2}, {0, 4, 0, 3, 0});
  checkShares({.temperature = 1, .topK = 99, .topP = 0.75}, {0, 4, 0, 3, 2});
  checkShares({.temperature = 1, .topK = 3, .topP = 0.75}, {0, 4, 0, 3, 0});
  checkShares({.temperature = 1, .topP = 0}, {0, 1, 0, 0, 0});
}

TEST_CASE("the first of equal logits is the likeliest, and NaN is refused wherever it is") {
  CHECK(sample(std::vector<float>{0, 2, 2}, {}, 0) == 1);
  for (std::vector<float> logits :
       {std::vector<float>{NAN, 1, 2}, {1, NAN, 2}, {2, 1, NAN}, {-INFINITY}, {1, INFINITY}})
    CHECK_THROWS_WITH(sample(logits, {}, 0), doctest::Contains("among its logits"));
}

/// Its next token is the sum of all that its cache has been given, modulo 11. So that cache cannot be rewound.
Session summingModel() {
  Method method = parseMethod(R"(symbol n in [1..4]
  graph(state %total: i64[1] = [0], %tokens: i64[1, n], %positions: i64[n]) {
    %new = aten::sum.dim_IntList(%tokens, [1])
    %next = aten::add.Tensor(%total, %new)
    %token = aten::remainder.Scalar(%next, 11)
    %all = aten::arange(11)
    %isNext = aten::eq.Tensor(%all, %token)
    %scores = aten::to.dtype(%isNext, f32)
    %logits = aten::view(%scores, [1, 11])
    return %logits, %next into %total
  })");
  ConvertOptions options;
  options.constantMethods = {{"get_max_context_len", {12}}, {"get_eos_ids", {0, 99}}};
  return Session(programOf(method, options));
}

std::string allOf(Generator& generator) {
  std::vector<Token> tokens;
  while (std::optional<Token> token = generator.next()) tokens.push_back(*token);
  return format("{}: {}", join(tokens, " "), generator.ending().value());
}

TEST_CASE("a generator reads only what is new, and starts again where it cannot rewind") {
  Session session = summingModel();
  Generator generator(session);
  generator.start({1, 1, 1, 1, 1, 1}, {.maxTokens = 2});
  CHECK(allOf(generator) == "6 1: max-tokens");
  generator.start({1, 1, 1, 1, 1, 1, 6, 1, 3});
  CHECK(generator.reusedTokens() == 7);
  CHECK(allOf(generator) == "5 10 9: context-full");
  generator.start({1, 1, 9});
  CHECK(generator.reusedTokens() == 0);
  CHECK(allOf(generator) == "0: stop");
  generator.start({3}, {.maxTokens = 0});
  CHECK(allOf(generator) == ": max-tokens");
}

TEST_CASE("a generator can be cancelled between the pieces of its prompt") {
  Session session = summingModel();
  Generator generator(session);
  std::atomic<bool> cancelled = false;
  std::vector<Token> prompt(9, 1);
  generator.start(prompt, {.cancelled = &cancelled});
  CHECK(generator.readPrompt());
  cancelled = true;
  CHECK(allOf(generator) == ": cancelled");
  generator.start(prompt, {.maxTokens = 1});
  CHECK(generator.reusedTokens() == 4);
  CHECK(allOf(generator) == "9: max-tokens");
}

TEST_CASE("kernels: attention over a cache, causal or masked") {
  for (int queries : {1, 2, 31}) {
    for (std::string_view rest : {"0, None, 0.0, True", "41, None, 0.0, True, 0.7", "9, None", "0, %mask"}) {
      Method method = parseMethod(format(R"(graph(%q: f32[2, {0}, 6, 21], %k: f32[2, 75, 2, 21], %v: f32[2, 75, 2, 21],
                                                  %mask: f32[{0}, 75]) {{
        %y = llama::custom_sdpa(%q, %k, %v, {1})
        return %y
      }})",
                                         queries, rest));
      Calls calls{{randomTensor({2, queries, 6, 21}, 1), randomTensor({2, 75, 2, 21}, 2),
                   randomTensor({2, 75, 2, 21}, 3), randomTensor({queries, 75}, 4)}};
      std::fill_n(calls[0][3].view().as<float>() + 50, 25, -INFINITY);
      CHECK(relativeError(runProgram(programOf(method, {}), calls)[0][0].view(),
                          interpret(method, calls)[0][0].view()) < 1e-5);
    }
  }
}

TEST_CASE("attention refuses positions outside its cache") {
  for (int start : {-1, 4}) {
    Method method = parseMethod(format(R"(graph(%q: f32[1, 2, 1, 4], %k: f32[1, 5, 1, 4]) {{
      %y = llama::custom_sdpa(%q, %k, %k, {}, None, 0.0, True)
      return %y
    }})",
                                       start));
    Calls calls{{randomTensor({1, 2, 1, 4}, 1), randomTensor({1, 5, 1, 4}, 2)}};
    CHECK_THROWS_WITH(runProgram(programOf(method, {}), calls), doctest::Contains("do not fit in a cache of 5"));
  }
}

}  // namespace
}  // namespace ptec
