// Runs the cases in tests/passes. Each is
//
//   // case: what it shows
//   // run: PASS,PASS
//   IR
//   // expect:          (or "// expect-error: part of the message")
//   IR
//
// PTEC_UPDATE=1 rewrites the expectations. That could bless a fault, so each case is also run before and after.
#include "ptec/compiler/passes/passes.h"

#include <cstdlib>

#include "compiler/quantize/fuse.h"
#include "native_host.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/service/convert.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

constexpr std::string_view kCase = "// case: ", kRun = "// run: ", kExpect = "// expect:\n",
                           kExpectError = "// expect-error: ";

std::string_view lineAfter(std::string_view text, std::string_view marker) {
  size_t start = text.find(marker);
  REQUIRE(start != std::string_view::npos);
  text.remove_prefix(start + marker.size());
  return text.substr(0, text.find('\n'));
}

/// Stands for a backend that has a kernel for attention without a mask.
class AttentionTarget final : public Target {
  std::string_view id() const override { return "Attention"; }
  Refusal refuses(const Node& node) const override {
    return node.is("ptec::attention") && !node.input("attn_mask") ? "" : "it takes only attention without a mask";
  }
  CompiledPartition compile(const Graph& /*partition*/) const override { return {}; }
};

void lowerForAttentionTarget(Method& method) {
  AttentionTarget attention;
  const Target* targets[] = {&attention, targetsOf("xnnpack")[0]};
  optimize(method, {}, targets);
  partition(*method.graph, targets);
}

Method runPasses(std::string_view source) {
  Method method = parseMethod(source.substr(source.find(kRun)));
  PassManager manager{.verifiesTypes = true};
  const Pass kOthers[] = {{"partition", "", [](Method& m) { partition(*m.graph, targetsOf("xnnpack")); }},
                          {"optimize", "", [](Method& m) { optimize(m, {}, targetsOf("xnnpack")); }},
                          {"lower-for-attention-target", "", lowerForAttentionTarget},
                          {"fuse-quantized", "", fuseQuantized}};
  for (std::string_view name : split(lineAfter(source, kRun), ",")) {
    const Pass* other = std::ranges::find(kOthers, name, &Pass::name);
    manager.run(other != std::end(kOthers) ? *other : passNamed(name), method);
  }
  return method;
}

/// Gives the case with its expectation as it should be.
std::string runCase(std::string_view text) {
  if (size_t end = text.find(kExpectError); end != std::string_view::npos) {
    CHECK(errorOf([&] { runPasses(text.substr(0, end)); }) ==
          doctest::Contains(std::string(lineAfter(text, kExpectError)).c_str()));
    return std::string(trim(text));
  }
  std::string_view source = text.substr(0, text.find(kExpect));
  Method before = parseMethod(source.substr(source.find(kRun))), after = runPasses(source);
  std::string printed = print(after);
  CHECK(print(parseMethod(printed)) == printed);

  Dice dice(1);
  Calls calls = randomCalls(before, dice, 3), expected = interpret(before, calls);
  checkClose(interpret(after, calls), expected);
  for (std::string_view backend : {"portable", "xnnpack"}) {
    checkClose(convertAndRun(before, backend, calls), expected);
  }
  return format("{}\n{}{}", trim(source), kExpect, trim(printed));
}

TEST_CASE("passes give the IR that their text cases expect, and keep its answers") {
  NativeHost host;
  std::string folder = repositoryPath("tests/passes");
  std::vector<std::string> files = host.list(folder);
  REQUIRE(!files.empty());
  for (const std::string& file : files) {
    std::string path = format("{}/{}", folder, file), contents(host.open(path)->readAll().text()), updated;
    bool updates = std::getenv("PTEC_UPDATE") != nullptr;
    for (std::string_view text : split(contents, kCase)) {
      if (text.empty()) continue;
      INFO(format("{}: {}", file, lineAfter(text, "")));
      std::string result = runCase(text);
      if (!updates) CHECK(result == std::string(trim(text)));
      updated += format("{}{}{}\n", updated.empty() ? "" : "\n", kCase, result);
    }
    if (!updates) continue;
    std::unique_ptr<OutputFile> rewritten = host.create(path);
    rewritten->write(0, bytesOf(updated));
    rewritten->commit();
  }
}

TEST_CASE("the pass manager names a pass that breaks the graph") {
  Method method = parseMethod("graph(%x: f32[2]) { %a = aten::relu(%x); %b = aten::exp(%a); return %b }");
  Pass swapper{"swapper", "", [](Method& m) { std::swap(m.graph->nodes[0], m.graph->nodes[1]); }};
  CHECK(errorOf([&] { PassManager().run(swapper, method); }) ==
        doctest::Contains("the pass `swapper` left a broken graph"));
}

}  // namespace
}  // namespace ptec
