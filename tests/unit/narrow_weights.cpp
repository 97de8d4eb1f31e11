// Weights that stay narrow: what they cost in the file, and that every way to run them agrees.
#include <cmath>

#include "compiler/ir/quantized.h"
#include "ptec/compiler/decompose/all_ops.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

/// A method of one input and one output.
Method methodComputing(const Type& input, FunctionRef<Val(Val)> body) {
  Method method{.graph = std::make_unique<Graph>(allOps()), .inputs = {{"x"}}, .outputs = {{"y"}}};
  Builder b(*method.graph);
  method.graph->outputs.push_back(body(b[method.graph->addInput(input)]).value());
  return method;
}

Val randomSteps(Builder& b, Dice& dice, const Dims& sizes, int bits) {
  Buffer steps(sizes.product());
  for (uint8_t& step : steps.bytes()) step = dice.roll(-(1 << (bits - 1)), (1 << (bits - 1)) - 1);
  return b.constant(Constant::of({DType::I8, sizes, std::move(steps)}));
}

TEST_CASE("a product with packed weights agrees with its stock form, and with the widened weight") {
  Dice dice(1);
  for (int bits : {4, 8}) {
    for (int64_t groupSize : {8, 24, 312}) {
      CAPTURE(groupSize);
      constexpr int64_t kOutputs = 19, kDepth = 312;
      Dims groups{kOutputs, kDepth / groupSize};
      Method method = methodComputing({DType::F32, {7, kDepth}}, [&](Val x) {
        Builder& b = x.builder();
        Val scales = b.constant(Constant::of(dice.tensor(DType::F32, groups)));
        Val weight = randomSteps(b, dice, {kOutputs, kDepth}, bits);
        return x.op("linear", dequantized(weight, scales, bits, randomSteps(b, dice, groups, bits)));
      });
      Calls calls = randomCalls(method, dice, 1), expected = interpret(method, calls);
      SourcePtr program = programOf(method, {});
      CHECK(Session(program).signature("forward").detours.size() == 1);
      checkClose(runProgram(program, calls), expected);
      checkClose(runSession(Session(program, {.kernels = &kernelsForStockForms()}), calls), expected);
    }
  }
}

/// Two layers with a scale between them, as batch norm leaves one.
Method twoLayers(DType dtype) {
  constexpr int64_t kWidth = 256;
  Method method = parseMethod(format(R"(
      graph(%x: {0}[2, {1}], %v: {0}[{1}, {1}], %s: {0}[{1}], %w: {0}[{1}, {1}]) {{
        %a = aten::linear(%x, %v); %b = aten::mul.Tensor(%a, %s); %c = aten::relu(%b); %y = aten::linear(%c, %w)
        return %y
      }})",
                                     dtype, kWidth));
  Dice dice(1);
  for (size_t i = 1; i < method.inputs.size(); ++i) {
    method.inputs[i].role = Role::Parameter;
    method.inputs[i].data = Constant::of(dice.tensor(dtype, fixedDims(method.graph->inputs[i]->type.shape)));
  }
  return method;
}

TEST_CASE("a 16-bit model is half the size of its float32 twin, is delegated as that is, and rounds only its result") {
  for (std::string_view backend : {"xnnpack", "portable"}) {
    auto convertTo = [&](DType dtype, MemorySink& program) {
      Model model;
      model.push_back(twoLayers(dtype));
      ConvertOptions options;
      options.targets = targetsOf(backend);
      return convert(model, program, options);
    };
    MemorySink wide;
    Conversion twin = convertTo(DType::F32, wide);
    for (DType dtype : {DType::F16, DType::BF16}) {
      CAPTURE(toString(dtype));
      MemorySink narrow;
      CHECK(convertTo(dtype, narrow).delegateCalls == twin.delegateCalls);
      CHECK(narrow.bytes().size() < wide.bytes().size() * 0.51);

      // The dice give the same numbers for every dtype.
      OwnedTensor exact = interpret(twoLayers(DType::F32), {{Dice(2).tensor(DType::F32, {2, 256})}})[0][0];
      SourcePtr program = memorySource("narrow", Buffer::copyOf(narrow.bytes()));
      OwnedTensor actual = runProgram(program, {{Dice(2).tensor(dtype, {2, 256})}})[0][0];
      std::vector<float> widened(actual.view().numel());
      convertElements(dtype, actual.view().data, 1, DType::F32, widened.data(), std::ssize(widened));
      float halfStep = dtype == DType::F16 ? 0x1p-11F : 0x1p-8F;
      for (size_t i = 0; i < widened.size(); ++i) {
        float wanted = exact.view().as<float>()[i];
        REQUIRE(std::abs(widened[i] - wanted) <= halfStep * std::abs(wanted) + 1e-3F);
      }
    }
  }
}

TEST_CASE("dense casts of float16 give the same bits as single ones") {
  std::vector<uint16_t> halves(1 << 16), rounded(halves.size());
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<uint32_t> floats(halves.size());
  convertElements(DType::F16, halves.data(), 1, DType::F32, floats.data(), std::ssize(halves));
  auto widensAlike = [](uint16_t half, uint32_t wide) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<Half>(half))) == wide;
  };
  CHECK(std::ranges::equal(halves, floats, widensAlike));

  // Every float16, and the floats at and beside each tie between two normal ones.
  for (uint32_t offset : {0, 0xfff, 0x1000, 0x1001}) {
    std::vector<uint32_t> inputs = floats;
    for (uint32_t& bits : inputs) bits += offset;
    convertElements(DType::F32, inputs.data(), 1, DType::F16, rounded.data(), std::ssize(inputs));
    auto roundsAlike = [](uint32_t wide, uint16_t half) { return Half(std::bit_cast<float>(wide)).bits == half; };
    CHECK(std::ranges::equal(inputs, rounded, roundsAlike));
  }
  CHECK(Half(0x1p-25F).bits == 0);
  CHECK(Half(0x3p-25F).bits == 2);
  CHECK(Half(-65519.0F).bits == 0xfbff);
  CHECK(Half(65520.0F).bits == 0x7c00);
}

}  // namespace
}  // namespace ptec
