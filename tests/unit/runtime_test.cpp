#include <thread>

#include "program_builder.h"
#include "session/describe.h"
#include "support/json.h"
#include "testing.h"

namespace ptec {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

Port floatPort(std::string name, Shape shape) { return {std::move(name), {DType::F32, std::move(shape)}}; }

Floats call(Session& session, std::string_view method, const std::vector<OwnedTensor>& inputs) {
  return floatsOf(session.run(method, viewsOf(inputs))[0]);
}

/// Returns its first input.
Session takes(const std::vector<Port>& ports) {
  ProgramBuilder b;
  std::vector<int> inputs;
  for (const Port& port : ports) inputs.push_back(b.tensor(port.type.dtype, upperBounds(port.type.shape)));
  b.method({"forward", ports, {ports[0]}}, inputs, {inputs[0]});
  return Session(b.finish());
}

/// Doubles x until a counter reaches the number in `turns`, which a negative one never does.
SourcePtr countedLoop() {
  ProgramBuilder b;
  int x = b.tensor(DType::F32, {1}), turns = b.tensor(DType::F32, {}), twice = b.tensor(DType::F32, {1});
  int limit = b.real(0), counter = b.integer(0), done = b.flag(false);
  b.call("aten::_local_scalar_dense", {turns, limit});
  b.call("aten::mul.Scalar_out", {x, b.integer(2), twice, twice});
  b.call("aten::copy_", {x, twice, b.flag(false), x});
  b.call("executorch_prim::add.Scalar", {counter, b.integer(1), counter});
  b.call("executorch_prim::eq.Scalar", {counter, limit, done});
  b.jumpUnless(done, 1);
  Port mutated = floatPort("x", {1});
  mutated.mutated = true;
  b.method({"forward", {mutated, floatPort("turns", {})}, {floatPort("y", {1})}}, {x, turns}, {twice});
  return b.finish();
}

TEST_CASE("metadata survives JSON") {
  Sym n = Sym::symbol("s0", {2, 64});
  Loc where = std::make_shared<Location>(Location{"conv", "aten::conv2d", "a \"b\"", "model.py", 12});
  Metadata metadata{{{"forward",
                      {{"x", {DType::I64, {1, 2 * n + 1}}, true}},
                      {floatPort("y", {n / 3})},
                      {where, nullptr, where},
                      {"cache"}}}};
  MethodMetadata read = Metadata::parse(metadata.toJson()).methods.at(0);
  CHECK(read.inputs.at(0).type == metadata.methods[0].inputs[0].type);
  CHECK(read.inputs[0].type.shape[1].range().max == 129);
  CHECK(read.inputs[0].mutated);
  CHECK(read.outputs.at(0).type.shape.at(0) == n / 3);
  CHECK(toString(*read.locations.at(0)) == toString(*where));
  CHECK(read.locations.at(1) == nullptr);
  CHECK(read.locations.at(2) == read.locations[0]);
  CHECK(read.state.at(0) == "cache");
  CHECK(errorOf([] { Metadata::parse(R"({"version": 2})"); }) == Contains("newer ptec"));
}

TEST_CASE("inputs are checked against the signature") {
  Sym n = Sym::symbol("s0", {2, 8});
  Session session = takes({floatPort("pairs", {2 * n, 3}), floatPort("mask", {n + 1})});
  auto refusal = [&](const Dims& pairs, const Dims& mask) {
    return errorOf([&] { call(session, "forward", {randomTensor(pairs, 1), randomTensor(mask, 2)}); });
  };
  CHECK(refusal({6, 3}, {4}) == "no error");
  CHECK(refusal({18, 3}, {10}) == Contains("the input pairs does not fit: dim 0 must be from 4 to 16, not 18"));
  CHECK(refusal({7, 3}, {4}) == Contains("dim 0 must be a multiple of 2, not 7"));
  CHECK(refusal({6, 4}, {4}) == Contains("dim 1 must be 3, not 4"));
  CHECK(refusal({6, 3}, {5}) == Contains("mask does not fit: dim 0 must be 4, not 5, because dim 0 of pairs is 6"));
  CHECK(refusal({6, 3}, {}) == Contains("it must have 1 dims"));
  CHECK(errorOf([&] { session.run("forward", {}); }) == Contains("takes 2 inputs (pairs: float32[4..16, 3], mask"));
  CHECK(errorOf([&] { session.run("decode", {}); }) == Contains("no method \"decode\"; it has forward"));

  Session image = takes({floatPort("image", {1, 3, 8, 9})});
  CHECK(errorOf([&] { call(image, "forward", {randomTensor({1, 8, 9, 3}, 1)}); }) == Contains("NHWC"));
  CHECK(errorOf([&] { call(image, "forward", {randomTensor({3, 8, 9}, 1)}); }) == Contains("batch dim"));
  OwnedTensor integers{DType::I32, {1, 3, 8, 9}, randomTensor({1, 3, 8, 9}, 1).data};
  CHECK(errorOf([&] { call(image, "forward", {integers}); }) == Contains("dtype must be float32"));
}

TEST_CASE("inputs are taken by name") {
  Session session = takes({floatPort("a", {1}), floatPort("b", {1})});
  OwnedTensor one = floatTensor({1}, {1}), two = floatTensor({1}, {2});
  auto run = [&](std::vector<NamedTensor> inputs) { return floatsOf(session.runNamed("forward", inputs)[0]); };
  CHECK(run({{"b", one.view()}, {"a", two.view()}}) == Floats{2});
  CHECK(errorOf([&] { run({{"a", one.view()}}); }) == Contains("the input b is missing"));
  CHECK(errorOf([&] { run({{"a", one.view()}, {"c", one.view()}}); }) == Contains("no input \"c\"; it takes a, b"));
}

TEST_CASE("outputs can be passed back in any position") {
  ProgramBuilder b;
  std::vector values{b.tensor(DType::F32, {1}), b.tensor(DType::F32, {1})};
  std::vector ports{floatPort("a", {1}), floatPort("b", {1})};
  b.method({"swap", ports, ports}, values, {values[1], values[0]});
  Session session(b.finish());
  std::span<const Tensor> swapped =
      session.run("swap", viewsOf(std::vector{floatTensor({1}, {1}), floatTensor({1}, {2})}));
  std::span<const Tensor> back = session.run("swap", swapped);
  CHECK(floatsOf(back[0]) == Floats{1});
  CHECK(floatsOf(back[1]) == Floats{2});
}

TEST_CASE("wider inputs are narrowed only where they fit") {
  auto adapted = [](auto value, DType wanted) {
    return adaptInput({"x", {wanted, {}}}, OwnedTensor::copyOf({dtypeOf<decltype(value)>(), {}, &value}));
  };
  CHECK(floatsOf(adapted(0.5, DType::F32).view()) == Floats{0.5});
  CHECK(adapted(7, DType::I64).dtype == DType::I64);
  CHECK(adapted(7, DType::F32).dtype == DType::I32);
  CHECK(errorOf([&] { adapted(1e300, DType::F32); }) == Contains("1e+300 does not fit"));
  CHECK(errorOf([&] { adapted(int64_t{1} << 40, DType::I32); }) == Contains("does not fit"));
}

TEST_CASE("methods share state, which can be reset") {
  ProgramBuilder b;
  OwnedTensor initial = floatTensor({2}, {10, 20});
  int x = b.tensor(DType::F32, {2}), sum = b.tensor(DType::F32, {2}), total = b.state(1, initial);
  b.call("aten::add.out", {total, x, b.integer(1), sum, sum});
  b.call("aten::copy_", {total, sum, b.flag(false), total});
  b.method({"add", {floatPort("x", {2})}, {floatPort("sum", {2})}, {}, {"total"}}, {x}, {sum});
  b.method({"read", {}, {floatPort("total", {2})}, {}, {"total"}}, {}, {b.state(1, initial)});
  Session session(b.finish());
  CHECK(call(session, "add", {floatTensor({2}, {1, 2})}) == Floats{11, 22});
  CHECK(call(session, "add", {floatTensor({2}, {1, 2})}) == Floats{12, 24});
  CHECK(call(session, "read", {}) == Floats{12, 24});
  session.resetState();
  CHECK(call(session, "read", {}) == Floats{10, 20});
}

TEST_CASE("sizes are computed as Python computes them") {
  auto result = [](std::string_view op, auto left, auto right, DType dtype) {
    ProgramBuilder b;
    auto number = [&](auto value) {
      return std::is_integral_v<decltype(value)> ? b.integer(int64_t(value)) : b.real(value);
    };
    int out = dtype == DType::F64 ? b.real(0) : b.integer(0);
    b.call(format("executorch_prim::{}", op), {number(left), number(right), out});
    b.method({"forward", {}, {{"out", {dtype, {}}}}}, {}, {out});
    Session session(b.finish());
    return call(session, "forward", {})[0];
  };
  CHECK(result("floordiv.Scalar", -7, 2, DType::I64) == -4);
  CHECK(result("mod.int", -7, 2, DType::I64) == 1);
  CHECK(result("truediv.Scalar", 7, 2, DType::F64) == 3.5);
  CHECK(result("sub.Scalar", 1, 0.25, DType::F64) == 0.75);
  CHECK(result("sym_max.Scalar", 3, 9, DType::I64) == 9);
  CHECK(errorOf([&] { result("floordiv.Scalar", 1, 0, DType::I64); }) == Contains("divided by zero"));
  CHECK(errorOf([&] { result("mul.Scalar", INT64_MAX, 2, DType::I64); }) == Contains("overflows"));
}

TEST_CASE("a loop can be stopped, and the program still runs") {
  std::atomic<bool> cancelled = false;
  Session session(countedLoop(), {.loops = {&cancelled}});
  auto run = [&](float turns) { return call(session, "forward", {floatTensor({1}, {1}), floatTensor({}, {turns})}); };
  CHECK(run(3) == Floats{8});
  CHECK(floatsOf(session.mutatedInput("forward", 0)) == Floats{8});
  std::thread canceller([&] { cancelled = true; });
  CHECK(errorOf([&] { run(-1); }) == Contains("cancelled\n  at line 5"));
  canceller.join();
  cancelled = false;
  CHECK(run(4) == Floats{16});

  session = Session(countedLoop(), {.loops = {.maxTurns = 100}});
  CHECK(errorOf([&] { run(-1); }) == Contains("stopped after 100 turns"));
}

TEST_CASE("a kernel's failure names its instruction") {
  ProgramBuilder b;
  int table = b.tensor(DType::F32, {3}), index = b.tensor(DType::I64, {1}), out = b.tensor(DType::F32, {1});
  b.call("aten::index_select.out", {table, b.integer(0), index, out, out});
  b.method({"forward", {floatPort("table", {3}), {"index", {DType::I64, {1}}}}, {floatPort("out", {1})}},
           {table, index}, {out});
  Session session(b.finish());
  auto pick = [&](int64_t i) {
    return call(session, "forward", {floatTensor({3}, {5, 6, 7}), OwnedTensor::copyOf({DType::I64, {1}, &i})});
  };
  CHECK(errorOf([&] { pick(3); }) == Contains("at line 0"));
  CHECK(pick(2) == Floats{7});
}

TEST_CASE("a kernel never writes over its other tensors") {
  auto outcome = [](ProgramBuilder& b) {
    b.method({"forward"}, {}, {});
    return errorOf([&] { Session(b.finish()).run("forward", {}); });
  };
  auto padInto = [&](int position) {
    ProgramBuilder b;
    int x = b.state(0, randomTensor({1, 2}, 1)), out = b.state(position, randomTensor({1, 4}, 2));
    b.call("aten::replication_pad1d.out", {x, b.integers({b.integer(1), b.integer(1)}), out, out});
    return outcome(b);
  };
  CHECK(padInto(1) == "no error");
  CHECK(padInto(0) == Contains("damaged: a result of aten::replication_pad1d shares memory"));

  ProgramBuilder viewed;
  int x = viewed.state(0, randomTensor({4}, 1)), same = viewed.view({4});
  viewed.call("executorch_prim::et_view.default", {x, viewed.integers({viewed.integer(4)}), same});
  viewed.call("aten::neg.out", {same, x, x});
  CHECK(outcome(viewed) == Contains("shares memory"));
}

TEST_CASE("everything that is missing is named at once") {
  ProgramBuilder b;
  int x = b.tensor(DType::F32, {1});
  b.call("custom::first.out", {x, x, x});
  b.call("custom::second.out", {x, x, x});
  b.delegate("VulkanBackend", {}, {x});
  b.method({"forward"}, {}, {});
  SourcePtr file = b.finish();
  CHECK(errorOf([&] { Session{file}; }) ==
        Contains("custom::first.out, custom::second.out, the delegate VulkanBackend"));
  CHECK(JsonDocument(describeProgramAsJson(file), "").root()["runtime"].string() == "other");
}

TEST_CASE("a program that is too large is refused with the sizes") {
  ProgramBuilder b;
  b.tensor(DType::F32, {1 << 20});
  b.method({"forward"}, {}, {});
  CHECK(errorOf([&] { Session(b.finish(), {.memoryLimit = 1'000'000}); }) == Contains("needs 4.2 MB"));
  CHECK(errorOf([] { Session(countedLoop(), {.memoryLimit = 100}); }) == Contains("needs at least"));
}

TEST_CASE("a wrong kind of file is named") {
  auto refusal = [](std::string_view bytes) {
    return errorOf([&] { Session(memorySource("f", Buffer::copyOf(bytesOf(bytes)))); });
  };
  CHECK(refusal("") == Contains("f is empty"));
  CHECK(refusal("PK\3\4 and so on") == Contains("ptec convert"));
  CHECK(refusal("....FT01FH01") == Contains("--data"));
  CHECK(refusal("version https://git-lfs.github.com/spec/v1") == Contains("git lfs pull"));
  CHECK(refusal("....ET12") == Contains("cut short or damaged"));
}

TEST_CASE("a description holds the data flow") {
  JsonDocument document(describeProgramAsJson(countedLoop()), "");
  Json root = document.root();
  CHECK(root["kernel_calls"].integer() == 5);
  CHECK(root["delegate_calls"].integer() == 0);
  CHECK(root["runtime"].string() == "any");
  std::vector<Json> instructions = root["methods"].items().at(0)["instructions"].items();
  CHECK(instructions.at(0)["reads_inputs"].items().at(0).integer() == 1);
  CHECK(instructions.at(2)["reads_instructions"].items().at(0).integer() == 1);
  CHECK(instructions.at(5)["target"].integer() == 1);
  CHECK(instructions.at(5)["location"]["node"].string() == "line 5");
}

}  // namespace
}  // namespace ptec
