// Scales and shifts after a layer must give the same answers folded as not, on more than noise.
#include <cmath>

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/ir/builder.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/service/compare.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

enum class DataKind : uint8_t { Noise, Tiny, Flat, Offset, Whole, NonFinite };

OwnedTensor drawFloats(const Dims& sizes, FunctionRef<double()> next) {
  Buffer elements(byteCount(DType::F32, sizes));
  for (float& element : std::span(reinterpret_cast<float*>(elements.data()), sizes.product()))
    element = static_cast<float>(next());
  return {DType::F32, sizes, std::move(elements)};
}

double fraction(Dice& dice) { return static_cast<double>(dice.roll(-1'000'000, 1'000'000)) / 1'000'003; }
double oneOf(Dice& dice, std::initializer_list<double> values) {
  return values.begin()[dice.roll(0, values.size() - 1)];
}

double elementOf(DataKind data, Dice& dice) {
  switch (data) {
    case DataKind::Noise: return fraction(dice);
    case DataKind::Tiny: return 1e-6 * fraction(dice);
    case DataKind::Flat: return 203;
    case DataKind::Offset: return static_cast<double>(1000 + dice.roll(-2, 2));
    case DataKind::Whole: return static_cast<double>(dice.roll(0, 3));
    case DataKind::NonFinite: break;
  }
  return dice.roll(0, 15) == 0 ? oneOf(dice, {INFINITY, -INFINITY, NAN}) : static_cast<double>(dice.roll(-3, 3));
}

Val step(Val y, Dice& dice) {
  double shift = oneOf(dice, {0.1, 0.5, 3, 40, 1e4, 0x1.8p23});
  switch (dice.roll(0, 9)) {
    case 0: return y * oneOf(dice, {0, 0.1, -0.7, 0.25, 3});
    case 1: return y / oneOf(dice, {3, 9, 255, 4});
    case 2: return y + 0.1;
    case 3: return y - 2.0;
    case 4: return y + shift - shift;
    case 5: return ((y + shift) * 2.0).transpose(0, 1).op("sub.Tensor", 2 * shift).transpose(0, 1);
    case 6: return y * 1e30 * 1e30 * 1e-30 * 1e-30;
    case 7: return y + shift - shift / 2 - shift / 2;
    case 8: return y - shift - shift + 2 * shift;
    default: return y * 1e-22 * 1e-22 * 1e22 * 1e22;
  }
}

/// A convolution or a linear layer on an input of `sizes`, and then some steps.
Method layerAndSteps(const Dims& sizes, bool hasWholeWeights, Dice& dice) {
  Method method{.graph = std::make_unique<Graph>(allOps()), .inputs = {{"x"}}, .outputs = {{"y"}}};
  Builder b(*method.graph);
  Val x = b[method.graph->addInput({DType::F32, toShape(sizes)}, "x")];
  auto weight = [&](const Dims& weightSizes) {
    auto next = [&] { return hasWholeWeights ? static_cast<double>(dice.roll(-2, 2)) : fraction(dice); };
    return b.constant(Constant::of(drawFloats(weightSizes, next)));
  };
  Val bias = dice.flip() ? weight({8}) : Val();
  Val y = dice.flip() ? x.op("conv2d", weight({8, sizes[1], 3, 3}), bias) : x.op("linear", weight({8, sizes[3]}), bias);
  for (int64_t steps = dice.roll(1, 2); steps > 0; --steps) y = step(y, dice);
  method.graph->outputs = {y.value()};
  return functionalized(method);
}

TEST_CASE("folding keeps the answers on flat, offset, whole-number and non-finite data") {
  const Dims sizes{1, 2, 5, 6};
  int folded = 0;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    bool hasWholeWeights = dice.flip();
    Method before = layerAndSteps(sizes, hasWholeWeights, dice), after = functionalized(before);
    simplify(after);
    folded += after.graph->nodes.size() < before.graph->nodes.size() ? 1 : 0;
    for (DataKind data :
         {DataKind::Noise, DataKind::Tiny, DataKind::Flat, DataKind::Offset, DataKind::Whole, DataKind::NonFinite}) {
      Calls calls{{drawFloats(sizes, [&] { return elementOf(data, dice); })}};
      Difference difference = compare(interpret(after, calls)[0][0].view(), interpret(before, calls)[0][0].view());
      INFO(format("seed {}, data {}:\n{}", seed, static_cast<int>(data), print(before, {.maxElements = 1})));
      CHECK(difference.problem == "");
      bool isExact = hasWholeWeights && data != DataKind::Noise && data != DataKind::Tiny;
      CHECK(difference.share <= (isExact ? 0 : defaultTolerance(DType::F32)));
    }
  }
  // A pass that never folded would pass all of the above.
  CHECK(folded > 40);
}

}  // namespace
}  // namespace ptec
