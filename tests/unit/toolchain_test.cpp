// What users build on: the tracer, the .pt2 writer, lowered modules and operators of their own.
#include "compiler/import/generalize.h"
#include "compiler/ir/verify.h"
#include "ptec/compiler/export/pt2/write_pt2.h"
#include "ptec/compiler/import/trace.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/compiler/partition/lowered_module.h"
#include "ptec/compiler/passes/interpret.h"
#include "ptec/compiler/passes/replay.h"
#include "ptec/ops/kernel.h"
#include "ptec/service/convert.h"
#include "ptec/session/session.h"
#include "runtime/program_file.h"
#include "testing.h"

namespace ptec {
namespace {

using doctest::Contains;
using Numbers = std::vector<float>;
using Inputs = std::vector<OwnedTensor>;

OwnedTensor floats(const Dims& sizes, Numbers elements) {
  return OwnedTensor::copyOf({DType::F32, sizes, elements.data()});
}

std::string textOf(std::span<const Tensor> tensors) {
  return join(tensors, "; ", [](const Tensor& t) { return join(std::span(t.as<float>(), t.numel()), " "); });
}

SourcePtr convertMethod(Method method, const ConvertOptions& options = {}) {
  Model model;
  model.push_back(std::move(method));
  MemorySink sink;
  convert(model, sink, options);
  return memorySource("program", Buffer::copyOf(sink.bytes()));
}

Method savedAndRead(const Method& method) {
  MemorySink sink;
  writePt2(method, sink);
  return std::move(loadModel(std::array{ModelFile{memorySource("saved", Buffer::copyOf(sink.bytes()))}})[0]);
}

/// Checks the interpreter, and a program converted from a saved archive.
void checkAnswers(const Method& method, const std::vector<std::pair<Inputs, std::string>>& calls) {
  verify(functionalized(method));
  Interpreter interpreter(method);
  Session session(convertMethod(savedAndRead(method)));
  for (const auto& [inputs, expected] : calls) {
    CHECK(textOf(viewsOf(interpreter.run(inputs))) == expected);
    CHECK(textOf(session.run("forward", viewsOf(inputs))) == expected);
  }
}

/// `x @ [[1, 2], [3, 4]].T` as a dict, for up to 8 rows.
Method linearModel() {
  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {t.dim("rows", {1, 8}), 2}});
  return t.finish(TracedTree::dict({{"y", x.op("linear", t.parameter("weight", floats({2, 2}, {1, 2, 3, 4})))}}));
}

TEST_CASE("a trace keeps calls as they were made, with names and nesting") {
  Tracer t(allOps());
  Type row{DType::F32, {t.dim("n", {1, 4})}};
  TracedTree batch = t.inputs("batch", Tree<Type>::dict({{"a", row}, {"more", Tree<Type>::list({row, row})}}));
  Traced joined = t.op("cat", TracedList{batch["a"].leaf(), batch["more"][1].leaf()});
  Method method = t.finish(TracedTree::tuple({joined.op("silu") * 0, joined.op("view", Shape{row.shape[0], 2})}));
  CHECK(print(method).find("f32[2*n] = aten::silu") != std::string::npos);
  Method saved = savedAndRead(method);
  for (const Method* each : {&method, &saved}) {
    CHECK(each->inputs.back().name == "batch.more.1");
    CHECK(each->outputs[1].name == "output.1");
  }
  checkAnswers(method, {{{floats({1}, {1}), floats({1}, {2}), floats({1}, {3})}, "0 0; 1 3"}});
}

TEST_CASE("a traced write through a view reaches a buffer, which lasts between calls") {
  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {}}), total = t.buffer("total", floats({2}, {1, 10}));
  total.op("select.int", 0, 1).update("add.Tensor", x);
  checkAnswers(t.finish(total * 2), {{{floats({}, {1})}, "2 22"}, {{floats({}, {5})}, "2 32"}});
}

TEST_CASE("a traced cast, or a reshape of a view, is a copy that later writes leave alone") {
  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {2, 2}}) * 1;
  Traced alias = x.op("reshape", Dims{4}), copy = x.op("t").op("reshape", Dims{4}), cast = x.op("to.dtype", DType::F64);
  x.update("neg");
  checkAnswers(t.finish(TracedTree::tuple({alias, copy, cast.op("to.dtype", DType::F32)})),
               {{{floats({2, 2}, {1, 2, 3, 4})}, "-1 -2 -3 -4; 1 3 2 4; 1 2 3 4"}});
}

TEST_CASE("branches and maps capture tensors and sizes from any depth") {
  Tracer t(allOps());
  Sym rows = t.dim("rows", {1, 4});
  Traced x = t.input("x", {DType::F32, {rows, 2}}), gain = t.parameter("gain", floats({2}, {10, 100}));
  TracedTree y = t.map(x, [&](const TracedTree& each) {
    Traced row = each.leaf();
    return t.cond(row.op("sum") > 0, [&] { return row * gain; }, [&] { return row + x.op("sum") + (2 * rows + 1); });
  });
  checkAnswers(t.finish(y), {{{floats({2, 2}, {1, 2, -3, -4})}, "10 200 -2 -3"}, {{floats({1, 2}, {-1, 0})}, "1 2"}});
}

TEST_CASE("a size that depends on data can be computed with") {
  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {3}});
  Sym count = (x > 0).op("nonzero").size(0);
  checkAnswers(t.finish(x * count), {{{floats({3}, {1, -1, 2})}, "2 -2 4"}, {{floats({3}, {1, 1, 2})}, "3 3 6"}});
}

TEST_CASE("the tracer refuses what it could only get wrong") {
  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {2}}), yes = x.op("sum") > 0;
  std::optional<Traced> leaked;
  t.cond(yes, [&] { return *(leaked = x + 1); }, [&] { return x; });
  CHECK(errorOf([&] { void(yes ? x : -x); }) == Contains("use Tracer::cond"));
  CHECK(errorOf([&] { *leaked + 1; }) == Contains("outside the branch"));
  CHECK(errorOf([&] { t.cond(yes, [&] { return x; }, [&] { return TracedTree::list({x}); }); }) == Contains("nest"));
  CHECK(errorOf([&] { t.cond(yes, [&] { return x; }, [&] { return x > 0; }); }) == Contains("the branches give"));
  CHECK(errorOf([&] { x.op("sum").update("add.Tensor", x); }) == Contains("cannot be written into"));
  CHECK(errorOf([&] { t.input("x", x.type()); }) == Contains("a name of its own"));
  t.module = "head";
  CHECK(errorOf([&] { x.op("view", Dims{3}); }) == Contains("in head"));
  t.finish(x);
  CHECK(errorOf([&] { x + 1; }) == Contains("finished"));
}

TEST_CASE("a lowered program passes through passes, and composes into a larger one") {
  Method inner = linearModel();
  functionalize(inner);
  lowerWhole(*inner.graph, *targetsOf("xnnpack")[0]);
  REQUIRE(inner.graph->nodes.size() == 1);

  Tracer t(allOps());
  Traced x = t.input("x", {DType::F32, {t.dim("batch", {1, 4}), 2}});
  Traced once = t.include("inner", inner, x)["y"].leaf();
  CHECK(errorOf([&] { t.include("inner", inner, x.op("repeat", Dims{3, 1})); }) == Contains("between 1 and 8"));
  Method outer = t.finish(t.include("inner", inner, once + 1));
  outer = Replay().run(outer);
  std::vector<LoweredModule> modules = loweredModules(*outer.graph);
  REQUIRE(modules.size() == 2);
  CHECK(modules[0].name() != modules[1].name());
  CHECK(modules[1].backend() == "XnnpackBackend");
  CHECK(toString(modules[1].original().outputs[0]->type) == "f32[batch, 2]");
  CHECK(!modules[1].compile(targetsOf("xnnpack")).blob.empty());
  CHECK(errorOf([&] { modules[1].compile({}); }) == Contains("no backend `XnnpackBackend`"));

  Inputs input{floats({1, 2}, {1, 1})};
  checkAnswers(outer, {{input, "20 44"}});
  CHECK(textOf(Session(convertMethod(std::move(outer))).run("forward", viewsOf(input))) == "20 44");
}

TEST_CASE("an included method keeps its state") {
  Tracer counter(allOps());
  Method callee = counter.finish(counter.buffer("count", floats({}, {0})).update("add.Tensor", 1) * 10);
  functionalize(callee);
  Tracer t(allOps());
  Traced first = t.include("a", callee, TracedTree::tuple({})).leaf();
  checkAnswers(t.finish(first + t.include("a", callee, TracedTree::tuple({})).leaf()), {{{}, "30"}, {{}, "70"}});
}

TEST_CASE("a backend's options reach its delegate, and its refusals the user") {
  struct Picky final : Target {
    std::string_view id() const override { return "Picky"; }
    CompileOptions options() const override { return {{"mode", "a \"b\""}}; }
    Refusal refuses(const Node& node) const override { return node.is("aten::neg") ? "" : "it only negates"; }
    CompiledPartition compile(const Graph&) const override { return {{1}}; }
  } picky;
  Method refused = functionalized(linearModel());
  CHECK(errorOf([&] { lowerWhole(*refused.graph, picky); }) == Contains("whole program: it only negates"));

  Tracer t(allOps());
  ConvertOptions options;
  options.targets = {&picky};
  ProgramFile file(convertMethod(t.finish(-t.input("x", {DType::F32, {2}})), options));
  CHECK(file.methods.at(0).delegates.at(0).specs == picky.options());
}

TEST_CASE("an operator of the user's converts, and runs where the runtime is given its kernel") {
  static constexpr OpDef kRows[] = {{.schema = "my::triple(Tensor self) -> Tensor",
                                     .out = "my::triple.out",
                                     .traits = NotStock,
                                     .infer = likeSelf,
                                     .kernel = [](Kernel& k) {
                                       for (int64_t i = 0; i < k.out().numel(); ++i)
                                         k.out().as<float>()[i] = 3 * k.input().as<float>()[i];
                                     }}};
  OpTable ops;
  addAllOps(ops);
  ops.add(kRows);
  Tracer t(ops);
  SourcePtr program = convertMethod(t.finish(t.input("x", {DType::F32, {2}}).op("my::triple")));
  CHECK(errorOf([&] { Session{program}; }) == Contains("my::triple.out"));
  CHECK(textOf(Session(program, {.kernels = &ops}).run("forward", viewsOf(Inputs{floats({2}, {1, 2})}))) == "3 6");
}

TEST_CASE("traces of several sizes become one with a dynamic dim") {
  auto generalized = [](std::initializer_list<int64_t> sizes, int64_t (*factor)(int64_t)) {
    Model traces;
    for (int64_t n : sizes) {
      Tracer t(allOps());
      traces.push_back(t.finish(t.input("x", {DType::F32, {n}}).op("mul.Scalar", factor(n))));
    }
    generalize(traces);
    return std::move(traces[0]);
  };
  auto line = [](int64_t n) { return 2 * n + 1; };
  checkAnswers(generalized({1, 2, 8}, line), {{{floats({3}, {1, 2, 3})}, "7 14 21"}});
  Method even = generalized({2, 4, 8}, [](int64_t n) { return n / 2; });
  CHECK(toString(even.graph->inputs[0]->type) == "f32[2*s0]");
  CHECK(errorOf([&] { generalized({1, 8}, line); }) == Contains("needs 3 sizes"));
  CHECK(errorOf([&] { generalized({1, 2, 8}, [](int64_t n) { return n % 3; }); }) == Contains("follows no size"));
}

}  // namespace
}  // namespace ptec
