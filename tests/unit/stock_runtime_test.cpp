// What conversion does for ExecuTorch's runtime. The conformance tests run the results there.
#include "ptec/files.h"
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
