// `verify` has to pass each model's own program, and fail a program that is a little different.
#include "service/verify/verify.h"

#include <cmath>

#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

OwnedTensor filled(const Dims& sizes, float value) {
  std::vector<float> values(sizes.product(), value);
  return OwnedTensor::copyOf({DType::F32, sizes, values.data()});
}

/// `text` with `word` for each `$`.
Method variant(std::string_view text, std::string_view word) { return parseMethod(join(split(text, "$"), word)); }

/// A model, and a program that may have been converted from another.
struct Pair {
  Pair(std::string_view text, std::string_view inModel, std::string_view inProgram,
       Quantization mode = Quantization::None)
      : model(variant(text, inModel)) {
    Dice dice(1);
    calls = randomCalls(model, dice, 2);
    ConvertOptions options;
    options.quantization = mode;
    options.calibration["forward"] = calls;
    program = programOf(variant(text, inProgram), options);
  }

  Verification on(const Calls& inputs, const VerifyOptions& options = {}) const {
    std::vector<VerifyCall> given;
    for (const Tensors& call : inputs) given.push_back({call});
    Session session(program);
    return verify(model, program, session, given, options);
  }
  Verification onNoise(const VerifyOptions& options = {}) const { return on(calls, options); }
  Verification onExample(const Tensors& example) const {
    Session session(program);
    return verifyOnExample(model, program, session, example);
  }

  Method model;
  Calls calls;
  SourcePtr program;
};

/// Gives the first result that the wrong program is failed for.
Verification::Result checkTellsApart(std::string_view text, std::string_view right, std::string_view wrong,
                                     Quantization mode = Quantization::None) {
  INFO(format("{} for {}, mode {}", wrong, right, static_cast<int>(mode)));
  Verification own = Pair(text, right, right, mode).onNoise();
  CHECK_MESSAGE(own.passed(), own.toJson());
  Verification other = Pair(text, right, wrong, mode).onNoise();
  REQUIRE_FALSE(other.matches());
  CHECK_FALSE(other.passed());
  return *std::ranges::find(other.results, false, &Verification::Result::matches);
}

/// Two layers that give `%scores: f32[16, 32]`, and then `rest`.
std::string network(std::string_view rest) {
  Dice dice(7);
  auto weight = [&] {
    return join(std::vector<int>(size_t{32} * 32), ", ",
                [&](int) { return format("{}", static_cast<double>(dice.roll(-9999, 9999)) / 50'000); });
  };
  std::string first = weight(), second = weight();
  return format(
      "graph(%x: f32[16, 32]) {{ %v: f32[32, 32] = constant [{}]; %w: f32[32, 32] = constant [{}]\n"
      "%h = aten::linear(%x, %v); %r = aten::relu(%h); %scores = aten::linear(%r, %w); {} }}",
      first, second, rest);
}

constexpr Quantization kModes[] = {Quantization::Int8, Quantization::Int8Dynamic, Quantization::Int4,
                                   Quantization::Float16};
constexpr std::string_view kScale = "graph(%x: f32[4, 4]) { %y = aten::mul.Tensor(%x, $); return %y }";

TEST_CASE("verify compares state that no output shows") {
  constexpr std::string_view kText = R"(graph(buffer %seen: i64[1] = [0], buffer %total: f32[2] = [7, 8], %x: f32[2]) {
    %s = inplace aten::add.Tensor(%seen, 1); %d = aten::mul.Tensor(%x, 2); %t = $(%total, %d); return %d })";
  for (std::string_view wrong : {"inplace aten::sub.Tensor", "aten::add.Tensor"}) {
    Verification::Result result = checkTellsApart(kText, "inplace aten::add.Tensor", wrong);
    CHECK(format("{} {}", result.kind, result.name) == "state total");
  }
}

TEST_CASE("verify repeats an example, to see what state does to the next call") {
  constexpr std::string_view kText = R"(graph(buffer %total: f32[2] = [1, 1], %x: f32[2]) {
    %y = aten::$.Tensor(%x, %total); %t = inplace aten::add.Tensor(%total, 1); return %y })";
  Pair pair(kText, "mul", "div");
  CHECK(pair.on({pair.calls[0]}).passed());
  CHECK_FALSE(pair.onExample(pair.calls[0]).matches());
}

TEST_CASE("verify does not repeat an example that fills the model's cache") {
  constexpr std::string_view kText = R"(graph(buffer %at: i64[1] = [0], %x: f32[1, 4]) {
    %y = aten::index_select(%x, 0, %at); %next = inplace aten::add.Tensor(%at, 1); return %y })";
  Pair pair(kText, "", "");
  Verification verification = pair.onExample(pair.calls[0]);
  CHECK(verification.passed());
  CHECK(verification.calls.size() == 1);
}

TEST_CASE("verify compares the inputs that either side writes") {
  constexpr std::string_view kText = "graph(%x: f32[4]) { %y = aten::exp(%x); %z = $(%x); return %y }";
  CHECK(checkTellsApart(kText, "inplace aten::neg", "inplace aten::sin").kind == Verification::Kind::MutatedInput);
  checkTellsApart(kText, "inplace aten::neg", "aten::neg");
  checkTellsApart(kText, "aten::neg", "inplace aten::neg");
}

TEST_CASE("a mask hides no error from verify, however much it covers") {
  for (std::string_view mask : {"-1e4", "-1e9", "-3e38"}) {
    for (std::string_view threshold : {"1", "30"}) {
      std::string text =
          network(format("%s = aten::mul.Tensor(%scores, $); %i = aten::arange(32); %m = aten::lt.Scalar(%i, {})\n"
                         "%y = aten::masked_fill.Scalar(%s, %m, {}); return %y",
                         threshold, mask));
      checkTellsApart(text, "1.5", "1.501");
      checkTellsApart(text, "1.5", "1.875", Quantization::Int8Dynamic);
    }
  }
}

TEST_CASE("what rounding leaves beside a peak is no error") {
  auto strictShare = [](std::array<float, 3> actual, std::array<float, 3> expected) {
    return compare({DType::F32, {3}, actual.data()}, {DType::F32, {3}, expected.data()}).strictShare;
  };
  CHECK(strictShare({512, 2e-5F, 0}, {512, -1e-5F, 1e-5F}) < 1e-7);
  CHECK(strictShare({-1e9F, 2e-5F, 0}, {-1e9F, -1e-5F, 1e-5F}) > 1);
  CHECK(strictShare({-2e9F, 1, 2}, {-1e9F, 1, 2}) == 1);
}

TEST_CASE("an example of NaN or zeros proves nothing, so verify makes up inputs") {
  for (float value : {NAN, INFINITY, 0.0F}) {
    Tensors example{filled({4, 4}, value)};
    Verification given = Pair(kScale, "2", "3").on({example});
    CHECK(given.matches());
    CHECK_FALSE(given.passed());
    CHECK_FALSE(Pair(kScale, "2", "3").onExample(example).matches());
    Verification right = Pair(kScale, "2", "2").onExample(example);
    CHECK(right.passed());
    CHECK(join(right.calls) == "generated inputs from 0 to 1, generated inputs from -0.5 to 1, the archive's example");
  }
}

TEST_CASE("verify does not pass on outputs that show nothing") {
  Calls negative{{filled({4}, -1)}};
  constexpr std::string_view kText = "graph(%x: f32[4]) { %y = aten::$(%x); return %y }";
  CHECK(join(Pair(kText, "log", "sqrt").on(negative).blindSpots).ends_with("is never finite"));
  CHECK(join(Pair(kText, "relu", "relu").on(negative).blindSpots).starts_with("the model gives nothing but zeros"));
  CHECK(join(Pair(kText, "exp", "exp").on(negative).notes) == "inputs with one value throughout prove little: x");
}

TEST_CASE("verify fails a quantized program whose outputs are too large, even far from zero") {
  for (Quantization mode : kModes) {
    std::string text = network("%s = aten::mul.Tensor(%scores, $); %y = aten::add.Tensor(%s, 100); return %y");
    CHECK(checkTellsApart(text, "2", "2.5", mode).fault.ends_with("(--min-snr)"));
  }
}

TEST_CASE("verify fails a quantized program that is noisier than quantization explains") {
  std::string text = network("%y = aten::mul.Tensor(%scores, $); return %y");
  CHECK(checkTellsApart(text, "2", "2.01", Quantization::Float16).fault.ends_with("something else is wrong"));
  CHECK(checkTellsApart(text, "2", "2.12", Quantization::Int8Dynamic).fault.ends_with("something else is wrong"));
  CHECK(Pair(text, "2", "2.01", Quantization::Float16).onNoise({.minSnr = 40}).passed());
}

TEST_CASE("labels have to be equal, not close") {
  std::string text = network("%a = aten::argmax(%scores, 1); %y = aten::add.Tensor(%a, $); return %y");
  checkTellsApart(text, "900", "901");
  checkTellsApart(text, "900", "901", Quantization::Float16);
  CHECK_FALSE(Pair(text, "900", "901").onNoise({.tolerance = 0.1}).passed());
  CHECK(Pair(text, "900", "901").onNoise({.minAgreement = 0}).passed());
}

TEST_CASE("labels may change as often as quantization explains") {
  Pair pair(network("%y = aten::argmax(%scores, 1); return %y"), "", "", Quantization::Int8Dynamic);
  Dice dice(3);
  Calls calls = randomCalls(pair.model, dice, 20);
  CHECK(pair.on(calls).passed());
  CHECK_FALSE(pair.on(calls, {.minAgreement = 1}).passed());
}

TEST_CASE("only the outputs that pass through float16 get its tolerance") {
  constexpr std::string_view kText = R"(graph(%x: f32[64]) {
    %s = aten::mul.Tensor(%x, $); %h = aten::_to_copy(%s, f16); %a = aten::_to_copy(%h, f32)
    %b = aten::neg(%s); return %a, %b })";
  Verification verification = Pair(kText, "1.1", "1.1003").onNoise();
  CHECK(verification.results[0].difference.strictShare > defaultTolerance(DType::F32));
  CHECK(verification.results[0].matches());
  CHECK_FALSE(verification.results[1].matches());
  CHECK_FALSE(Pair(kText, "1.1", "1.12").onNoise().results[0].matches());
}

TEST_CASE("a conversion reports the loss that verify then finds") {
  std::string text = network("return %scores");
  for (Quantization mode : kModes) {
    Pair pair(text, "", "", mode);
    ConvertOptions options;
    options.quantization = mode;
    options.calibration["forward"] = pair.calls;
    options.examples["forward"] = pair.calls[0];
    Model model;
    model.push_back(parseMethod(text));
    Difference reported = lower(model, options).losses.at(0).outputs.at(0).difference;
    CHECK(std::abs(reported.snrAgainst(reported.ordinary) - pair.onNoise().results[0].snr) < 1);
  }
}

}  // namespace
}  // namespace ptec
