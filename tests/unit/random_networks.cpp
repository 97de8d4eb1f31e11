#include "nnapi_driver.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/service/compare.h"
#include "random_network.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

TEST_CASE("random networks give the interpreter's results on each backend") {
  for (uint32_t seed = 0; seed < 400; ++seed) {
    Method method = randomNetwork(seed);
    method.graph->removeDeadNodes();
    INFO(format("seed {}:\n{}", seed, print(method, {.maxElements = 0})));
    Dice dice(seed);
    Calls calls = randomCalls(method, dice, 2), expected = interpret(method, calls);
    for (std::string_view backend : {"portable", "xnnpack"}) {
      INFO(std::string(backend));
      checkClose(convertAndRun(method, backend, calls), expected);
    }
    int level = resetNnapiDriver().featureLevel = std::array{1, 2, 3, 4, 6}[seed % 5];
    INFO(format("NNAPI at level {}", level));
    ConvertOptions options;
    CompileOptions settings{{"feature-level", format("{}", level)}};
    if (level > 1 && dice.flip()) settings.emplace_back("layout", dice.flip() ? "nchw" : "x=nhwc");
    options.useBackend("nnapi", settings);
    checkClose(runProgram(programOf(method, options), calls), expected);
  }
}

TEST_CASE("random networks stay close to float32 in every quantized mode, on each backend") {
  resetNnapiDriver();
  for (uint32_t seed = 0; seed < 120; ++seed) {
    Method method = randomNetwork(seed);
    Dice dice(seed);
    Calls calls = randomCalls(method, dice, 2), expected = interpret(method, calls);
    for (std::string_view backend : {"portable", "xnnpack", "nnapi"}) {
      ConvertOptions options;
      options.targets = targetsOf(backend);
      options.quantization = static_cast<Quantization>(1 + seed % 4);
      options.calibration["forward"] = calls;
      INFO(format("seed {} on {}:\n{}", seed, backend, print(method, {.maxElements = 0})));
      Difference difference =
          compare(runProgram(programOf(method, options), calls)[0][0].view(), expected[0][0].view());
      CHECK(difference.problem.empty());
      CHECK(difference.snr > (options.quantization == Quantization::Float16 ? 50 : 12));
    }
  }
}

}  // namespace
}  // namespace ptec
