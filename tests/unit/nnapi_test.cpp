#include "nnapi_driver.h"
#include "ptec/session/session.h"
#include "running.h"
#include "session/describe.h"
#include "testing.h"

namespace ptec {
namespace {

using doctest::Contains;

constexpr std::string_view kNetwork = R"(
  symbol n in [1..4]
  graph(%x: f32[n, 2, 3, 3]) {
    %w: f32[2, 2, 1, 1] = constant [1, 2, -0.5, 0.25]
    %a = aten::conv2d(%x, %w)
    %b = aten::relu(%a)
    %c = aten::conv2d(%b, %w)
    return %c as "image"
  })";

SourcePtr nnapiProgram(const Method& method, const CompileOptions& settings = {}, const Calls& calibration = {}) {
  ConvertOptions options;
  options.useBackend("nnapi", settings);
  if (!calibration.empty()) options.quantization = Quantization::Int8;
  options.calibration["forward"] = calibration;
  return programOf(method, options);
}

Calls batchesOf(std::initializer_list<int64_t> sizes) {
  Dice dice(1);
  Calls calls;
  for (int64_t size : sizes) calls.push_back({dice.tensor(DType::F32, {size, 2, 3, 3})});
  return calls;
}

TEST_CASE("NNAPI compiles at the first call, and again only when the sizes change") {
  host::Controls& driver = resetNnapiDriver();
  Method method = parseMethod(kNetwork);
  SourcePtr program = nnapiProgram(method, {{"preference", "low-power"}, {"relax-fp16", ""}});
  runProgram(program, {});
  CHECK(driver.calls == 0);
  Calls calls = batchesOf({2, 2, 4, 4, 1});
  checkClose(runProgram(program, calls), interpret(method, calls));
  CHECK(driver.compilations == 3);
  CHECK(driver.preference == 0);
  CHECK(driver.isRelaxed);
  CHECK(driver.liveObjects == 0);
}

TEST_CASE("a failure at any call to NNAPI is named, leaks nothing and leaves the program usable") {
  Method method = parseMethod(kNetwork);
  Calls calls = batchesOf({2});
  for (const SourcePtr& program :
       {nnapiProgram(method, {{"feature-level", "1"}}), nnapiProgram(method, {{"relax-fp16", ""}}, calls)}) {
    host::Controls& driver = resetNnapiDriver();
    Calls expected = runProgram(program, calls);
    int64_t callCount = driver.calls;
    REQUIRE(callCount > 40);
    for (int64_t failing = 1; failing <= callCount; ++failing) {
      resetNnapiDriver().failingCall = failing;
      driver.failure = static_cast<int>(1 + failing % 15);
      Session session(program);
      CHECK(errorOf([&] { session.run("forward", viewsOf(calls[0])); }) ==
            Contains(driver.failure == 15 ? "unknown status 15" : "gave ANEURALNETWORKS_"));
      checkClose({{OwnedTensor::copyOf(session.run("forward", viewsOf(calls[0]))[0])}}, expected);
      CHECK(driver.liveObjects == 2);
    }
    CHECK(driver.liveObjects == 0);
  }
}

TEST_CASE("NNAPI transposes only the ports that are to be NCHW") {
  resetNnapiDriver();
  Method method = parseMethod(kNetwork);
  Calls calls = batchesOf({3});
  const std::pair<CompileOptions, const char*> kCases[] = {
      {{}, R"(["CONV_2D","CONV_2D"])"},
      {{{"layout", "x=nchw"}}, R"(["TRANSPOSE","CONV_2D","CONV_2D"])"},
      {{{"layout", "nchw"}, {"layout", "x=nhwc"}}, R"(["CONV_2D","CONV_2D","TRANSPOSE"])"},
      {{{"layout", "image=nchw"}, {"output-shape", "image=0,2,3,3"}}, R"(["CONV_2D","CONV_2D","TRANSPOSE"])"}};
  for (const auto& [settings, operations] : kCases) {
    SourcePtr program = nnapiProgram(method, settings);
    CHECK(doctest::String(describeProgramAsJson(program).c_str()) == Contains(operations));
    checkClose(runProgram(program, calls), interpret(method, calls));
  }
}

TEST_CASE("NNAPI options that do not fit are refused") {
  Method method = parseMethod(kNetwork);
  const std::pair<CompileOptions, const char*> kCases[] = {
      {{{"feature-level", "29"}}, "takes a whole number from 1 to 8"},
      {{{"preference", "fast"}}, "fast-single-answer"},
      {{{"layout", "y=nhwc"}}, "names y, which is no input or output"},
      {{{"layout", "nchw"}, {"feature-level", "1"}}, "NCHW needs --nnapi-feature-level 2"},
      {{{"output-shape", "1,2,3,3"}}, "has the shape [n, 2, 3, 3]"},
      {{{"output-shape", "x=0,2,3,3"}}, "names x, which is no output"}};
  for (const auto& each : kCases) CHECK(errorOf([&] { nnapiProgram(method, each.first); }) == Contains(each.second));
  CHECK(errorOf([] { ConvertOptions().useBackend("xnnpack", {{"relax-fp16", ""}}); }) ==
        Contains("has no option `relax-fp16`"));
  ConvertOptions stock;
  stock.useBackend("nnapi");
  stock.requireStock = true;
  CHECK(errorOf([&] { programOf(method, stock); }) == Contains("has no NnapiBackend"));
}

TEST_CASE("a device below the program's feature level is told apart") {
  host::Controls& driver = resetNnapiDriver();
  driver.featureLevel = 3;
  driver.explains = false;
  Method method = parseMethod("graph(%x: f32[1, 2, 3, 3]) { %y = aten::hardswish(%x); return %y }");
  Calls calls = batchesOf({1});
  CHECK(errorOf([&] { runProgram(nnapiProgram(method, {{"feature-level", "4"}}), calls); }) ==
        Contains("a lower --nnapi-feature-level"));
  checkClose(runProgram(nnapiProgram(method), calls), interpret(method, calls));
}

TEST_CASE("a damaged NNAPI blob is refused or runs, and leaks nothing") {
  resetNnapiDriver().explains = false;
  Calls calls = batchesOf({2});
  Blob whole = nnapiProgram(parseMethod(kNetwork), {}, calls)->readAll();
  size_t first = whole.text().find("PNNA"), refused = 0;
  REQUIRE(first < whole.size());
  for (size_t at = first; at < whole.size(); ++at) {
    Buffer damaged = Buffer::copyOf(whole.bytes());
    damaged.data()[at] ^= 1 << at % 7;
    SourcePtr program = memorySource("damaged", std::move(damaged));
    refused += errorOf([&] { runProgram(program, calls); }) == "no error" ? 0 : 1;
  }
  CHECK(refused > (whole.size() - first) / 3);
  resetNnapiDriver();
}

}  // namespace
}  // namespace ptec
