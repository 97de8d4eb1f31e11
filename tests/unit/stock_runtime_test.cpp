// What conversion does for ExecuTorch's runtime. The conformance tests run the results there.
#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/import/trace.h"
#include "ptec/files.h"
#include "ptec/ops/kernel.h"
#include "running.h"
#include "runtime/program_file.h"
#include "session/describe.h"
#include "session/stock_release.h"
#include "testing.h"

namespace ptec {
namespace {

SourcePtr programFrom(std::string_view graph, std::string_view backend) {
  ConvertOptions options;
  options.useBackend(backend);
  return programOf(parseMethod(graph), options);
}

TEST_CASE("the oldest release follows from the kernels and from the nodes inside delegates") {
  auto describe = [](const SourcePtr& program) { return doctest::String(describeProgram(program).c_str()); };
  auto calling = [](std::string_view call) {
    return programFrom(format("graph(%x: f32[1, 2, 7, 7]) {{ %y = {}; return %y }}", call), "portable");
  };
  CHECK(describe(calling("aten::sin(%x)")) == doctest::Contains("ExecuTorch 0.7 or later\n"));
  CHECK(describe(calling("aten::adaptive_avg_pool2d(%x, [3, 3])")) == doctest::Contains("ExecuTorch 1.3 or later"));
  CHECK(describe(openFile(repositoryPath("tests/fixtures/executorch/pointwise_nodes/program.pte"))) ==
        doctest::Contains("ExecuTorch 1.1 or later (for XNNPACK::Cos, XNNPACK::Sin)"));
  std::vector<std::string> kernels{"executorch_prim::sym_max.Scalar", "aten::grid_sampler_2d.out", "aten::add.out"};
  CHECK(oldestStockRelease(kernels, {}).describe() == "ExecuTorch 1.1 or later (for aten::grid_sampler_2d.out)");
}

TEST_CASE("a long sum takes a detour in the file, which ptec's runtime skips") {
  for (int length : {64, 65}) {
    std::string graph = format("graph(%x: f32[{}]) {{ %y = aten::sum(%x); return %y }}", length);
    MethodPlan plan = ProgramFile(programFrom(graph, "portable")).methods[0];
    CHECK(plan.instructions.size() == 1);
    CHECK(std::ranges::count(plan.operators, "aten::_to_copy.out") == (length > 64 ? 1 : 0));
  }
}

TEST_CASE("a file holds an operator's stock form, which a runtime that has its kernel replaces") {
  // The two disagree, so that the answer tells which ran. The stock form has a detour of its own.
  static constexpr OpDef kRows[] = {{.schema = "my::total(Tensor self) -> Tensor",
                                     .out = "my::total.out",
                                     .traits = HasStockForm,
                                     .infer = [](const Args& a) -> Types { return {a.self().with(Shape())}; },
                                     .kernel = [](Kernel& k) { *k.out().as<float>() = -1; },
                                     .decompose = [](Call& c) -> Vals { return (c.input() + 1).op("sum"); }}};
  OpTable ops;
  addAllOps(ops);
  ops.add(kRows);
  Tracer t(ops);
  ConvertOptions options;
  options.requireStock = true;
  SourcePtr program = programOf(t.finish(t.input("x", {DType::F32, {100}}).op("my::total")), options);
  CHECK(std::ranges::count(ProgramFile(program).methods[0].operators, "my::total.out") == 0);
  CHECK(ProgramFile(program, ops).methods[0].instructions.size() == 1);

  std::array<float, 100> zeros{};
  std::array inputs{Tensor{DType::F32, {100}, zeros.data()}};
  CHECK(*Session(program).run("forward", inputs)[0].as<float>() == 100);
  CHECK(*Session(program, {.kernels = &ops}).run("forward", inputs)[0].as<float>() == -1);
}

TEST_CASE("jumps land in the right place after detours are skipped") {
  Method method = parseMethod(R"(graph(%p: bool[], %x: f32[3, 100]) {
    %y = aten::layer_norm(%x, [100])
    %z = ptec::cond(%p, [%y]) {
      graph(%a: f32[3, 100]) { %s = aten::cumsum(%a, 1); return %s }
      graph(%a: f32[3, 100]) { %n = aten::neg(%a); %s = aten::cumsum(%n, 1); return %s }
    }
    %w = aten::layer_norm(%z, [100])
    return %w
  })");
  Dice dice(0);
  Calls calls = randomCalls(method, dice, 8);
  checkClose(convertAndRun(method, "portable", calls), interpret(method, calls));
}

}  // namespace
}  // namespace ptec
