// Sizes that may be 0, or that depend on the data. tests/conformance/sizes.py and advice.py start from PyTorch.
#include "ptec/compiler/ir/copy.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

constexpr std::string_view kRowsAndBias = R"(
  symbol n in [0..8]
  graph(%x: f32[n, 2], %y: f32[2]) {
    %bias = aten::tanh(%y)
    %sum = aten::add.Tensor(%x, %bias)
    %z = aten::sigmoid(%sum)
    return %z, %bias
  })";

Calls callsWithRows(std::initializer_list<int64_t> counts) {
  Dice dice(1);
  Calls calls;
  for (int64_t rows : counts) calls.push_back({dice.tensor(DType::F32, {rows, 2}), dice.tensor(DType::F32, {2})});
  return calls;
}

/// The minimum that conversion leaves the first size of a graph of `x: f32[n, 2]`, if its 0 is only a default.
int64_t minimumLeftBy(std::string_view body) {
  Model model;
  model.push_back(parseMethod(format("symbol n in [0..8] graph(%x: f32[n, 2], %y: f32[3, 2]) {{ {} }}", body)));
  model[0].defaultZeroMinima = {"n"};
  lower(model);
  return model[0].graph->inputs[0]->type.size(0).range().min;
}

TEST_CASE("tensors that may be empty are delegated, and an empty call still computes the others") {
  Method method = parseMethod(kRowsAndBias);
  Model model;
  model.push_back(copyMethod(method));
  CHECK(leftOut(lower(model)).empty());
  Calls calls = callsWithRows({3, 0, 8, 0, 1});
  checkClose(convertAndRun(method, "xnnpack", calls), interpret(method, calls));
}

TEST_CASE("a default minimum of 0 stays where it costs nothing") {
  CHECK(minimumLeftBy("%a = aten::tanh(%x); return %a") == 0);
  CHECK(minimumLeftBy("%a = aten::cat([%x, %y]); %b = aten::tanh(%a); return %b") == 0);
  CHECK(minimumLeftBy("%a = aten::t(%x); %b = aten::mm(%a, %x); return %b") == 1);
  CHECK(minimumLeftBy("%a = aten::select.int(%y, 0, 0); %b = aten::tanh(%a); %c = aten::add.Tensor(%x, %b); "
                      "return %c") == 1);
}

TEST_CASE("--min-dim sets the minimum of the dims that it names") {
  auto minimaWith = [](std::vector<DimLimit> limits) {
    std::string_view text = R"(
      symbol a in [2..8] symbol b in [0..8] symbol c in [5..8]
      graph(%x: f32[a, b], %y: f32[2*a + 1], %z: f32[c]) { return %x })";
    Model model =
        loadModel(std::array{ModelFile{memorySource("m.ir", Buffer::copyOf(bytesOf(text)))}}, std::move(limits));
    const Values& inputs = model[0].graph->inputs;
    return Dims{inputs[0]->type.size(0).range().min, inputs[0]->type.size(1).range().min,
                inputs[2]->type.size(0).range().min};
  };
  constexpr DimLimit::End kMin = DimLimit::End::Min;
  CHECK(minimaWith({{"", 1, kMin}}) == Dims{1, 1, 5});
  CHECK(minimaWith({{"", 1, kMin}, {"x:0", 0, kMin}}) == Dims{0, 1, 5});
  CHECK(minimaWith({{"y", 2, kMin}, {"z", 6, kMin}}) == Dims{1, 0, 6});
  CHECK(errorOf([&] { minimaWith({{"z", 4, kMin}}); }) == doctest::Contains("cannot lower z:0"));
  CHECK(errorOf([&] { minimaWith({{"x", 9, kMin}}); }) == doctest::Contains("leaves no size for x:0"));
  CHECK(errorOf([&] { minimaWith({{"w", 1, kMin}}); }) == doctest::Contains("--min-dim names `w`"));
}

}  // namespace
}  // namespace ptec
