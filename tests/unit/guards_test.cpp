// tests/conformance/properties.py tries random guards from the exporter itself.
#include "compiler/import/guards.h"

#include "ptec/compiler/decompose/all_ops.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

/// Its input `x` has two sizes from 1 to 64.
Method guarded(std::vector<std::string_view> guards) {
  Method method{.graph = std::make_unique<Graph>(allOps()), .inputs = {{"x"}}, .outputs = {{"output"}}};
  Value* x = method.graph->addInput({DType::F32, {Sym::symbol("a", {1, 64}), Sym::symbol("b", {1, 64})}}, "x");
  method.graph->outputs = {x};
  addGuards(*method.graph, guards, [&](const GuardTerm& term) -> GuardOperand {
    if (term.ofBase) return {format("x._base.shape[{}]", term.dim)};
    return {format("x.shape[{}]", term.dim), x->type.size(term.dim)};
  });
  return method;
}

/// Spells out the sizes `A` and `B`.
std::string python(std::string_view brief) {
  std::string code;
  for (char c : brief) code += c == 'A' || c == 'B' ? format("L['x'].size()[{}]", c - 'A') : std::string(1, c);
  return code;
}

doctest::String errorOfCall(const Method& method, const Dims& sizes) {
  return errorOf([&] { convertAndRun(method, "portable", {{Dice(0).tensor(DType::F32, sizes)}}); });
}

TEST_CASE("a guard passes and fails where Python says") {
  struct Row {
    std::string_view guard;
    Dims passing, failing;
  };
  const Row rows[] = {
      {"(A / 4) == torch.sym_float(A // 4)", {8, 1}, {10, 1}},
      {"math.trunc(0.29*torch.sym_float(A*B)) == 28", {10, 10}, {6, 17}},
      {"round(A / B) == 2", {5, 2}, {7, 2}},
      {"A == B or A > 4 and B < 20", {30, 30}, {31, 30}},
      {"not A < B or A == 1", {1, 2}, {2, 3}},
      {"(A if B < A else 2*B) > 5", {2, 3}, {5, 3}},
      {"3 <= A < B", {3, 4}, {4, 4}},
      {"-A ** 2 + 2 ** B ** 2 == 7", {3, 2}, {4, 2}},
      {"2 ** A > B", {52, 2}, {1, 2}},
      {"(A - 20) // (B - 9) == 2 and (A - 20) % (B - 9) == -1", {5, 2}, {6, 2}},
      {"A >> 1 | 1 << B ^ 1 & A == 7", {5, 2}, {4, 2}},
      {"max(A, B, 7) + abs(A - B) < 1e+1", {5, 3}, {6, 3}},
  };
  for (const Row& row : rows) {
    INFO(row.guard);
    Method method = guarded({python(row.guard)});
    CHECK(errorOfCall(method, row.passing) == "no error");
    CHECK(errorOfCall(method, row.failing) == doctest::Contains("the export assumed that"));
  }
}

TEST_CASE("a failed guard says what was assumed, and which input broke it") {
  CHECK(errorOfCall(guarded({python("(A % 2) == 0")}), {7, 3}) ==
        doctest::Contains("the input x does not fit: the export assumed that (x.shape[0] % 2) == 0\n"
                          "  x is float32[7, 3]"));
}

TEST_CASE("a guard that the ranges prove costs nothing") {
  for (std::string_view guard : {"A != 9223372036854775807", "(2*A) // 2 == A", "A > 0 or B == 3", "min(A, B) <= 64"}) {
    Method method = guarded({python(guard)});
    method.graph->removeDeadNodes();
    CHECK_MESSAGE(method.graph->nodes.empty(), guard);
  }
}

TEST_CASE("a guard that cannot be checked is refused by its text") {
  for (std::string_view guard : {"math.tan(A) > 1", "round(A / B, 1) > 1.2", "A ==", "A in (1, 2)", "", "L['x",
                                 "2*L['x']._base.size()[0] == A"}) {
    CHECK(errorOfCall(guarded({python(guard)}), {2, 2}) ==
          doctest::Contains(format("the export assumed `{}`, which a program cannot check", python(guard)).c_str()));
  }
}

TEST_CASE("a guard on the tensor behind the example counts if it is about an input's size") {
  std::string even = "(L['x']._base.size()[0] % 2) == 0";
  CHECK(errorOfCall(guarded({even}), {3, 1}) == "no error");
  Method tied = guarded({even, python("L['x']._base.size()[0] == A")});
  CHECK(errorOfCall(tied, {4, 1}) == "no error");
  CHECK(errorOfCall(tied, {3, 1}) == doctest::Contains("the export assumed that"));
}

}  // namespace
}  // namespace ptec
