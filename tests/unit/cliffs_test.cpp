// Ordinary models whose work or memory could grow far faster than the job needs. Nothing here is timed.
#include "ptec/compiler/passes/passes.h"
#include "ptec/support/limits.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

constexpr std::string_view kCpuBackends[] = {"xnnpack", "portable"};

Conversion conversionFor(std::string_view text, std::string_view backend) {
  Model model;
  model.push_back(parseMethod(text));
  ConvertOptions options;
  options.useBackend(backend);
  MemorySink file;
  return convert(model, file, options);
}

class CallCounter final : public Observer {
 public:
  void finishedInstruction(size_t, std::string_view name, const Loc&, std::span<Slot* const>) override {
    ++calls[std::string(name)];
  }
  std::map<std::string, int> calls;
};

/// Each method's inputs at the given value of its only symbol.
Tensors inputsAt(const Method& method, int64_t length, Dice& dice) {
  Tensors inputs;
  for (const Value* input : method.graph->inputs) {
    Dims sizes;
    for (const Sym& size : input->type.shape) sizes.push_back(size.isConstant() ? size.fixed() : length);
    inputs.push_back(dice.tensor(input->type.dtype, sizes));
  }
  return inputs;
}

OwnedTensor endsOfGroups(std::vector<int64_t> ends) {
  return OwnedTensor::copyOf({DType::I64, {std::ssize(ends)}, ends.data()});
}

constexpr std::string_view kSevenExperts = R"(symbol n in [0..12]
  graph(%x: f32[n, 4], %ends: i64[7]) {
    %steps = aten::arange.start_step(0, 84, 1, f32); %waves = aten::sin(%steps); %w = aten::view(%waves, [7, 4, 3])
    %y = aten::_grouped_mm(%x, %w, %ends)
    return %y
  })";

TEST_CASE("routed experts give what every expert on every row gives, whatever the groups") {
  constexpr std::string_view kGivenExperts = R"(symbol n in [1..12]
    graph(%x: f32[n, 4], %ends: i64[7], %w: f32[7, 4, 3]) { %y = aten::_grouped_mm(%x, %w, %ends); return %y })";
  Dice dice(1);
  for (std::string_view text : {kSevenExperts, kGivenExperts}) {
    Method method = parseMethod(text);
    Calls calls = randomCalls(method, dice, 60);
    for (Tensors& call : calls) {
      // Some end before the rows do, some after, and some are out of order.
      std::vector<int64_t> ends(7);
      for (int64_t& end : ends) end = dice.roll(-1, 13);
      if (dice.roll(0, 3) > 0) std::ranges::sort(ends);
      call[1] = endsOfGroups(ends);
    }
    for (std::string_view backend : kCpuBackends)
      checkClose(convertAndRun(method, backend, calls), interpret(method, calls));
  }
}

TEST_CASE("only the experts that have rows run") {
  Method method = parseMethod(kSevenExperts);
  Session session(programOf(method, {}));
  Dice dice(2);
  Tensors inputs{dice.tensor(DType::F32, {5, 4}), endsOfGroups({0, 3, 3, 3, 3, 5, 5})};
  CallCounter counter;
  session.run("forward", viewsOf(inputs), &counter);
  CHECK(counter.calls["XnnpackBackend"] == 2);
}

/// `mask` are the statements that make `%mask`, and `arguments` follow the values in the call.
std::string longAttention(int64_t longest, std::string_view mask, std::string_view arguments) {
  return format(R"(symbol n in [1..{}]
    graph(%q: f32[1, 2, n, 4], %k: f32[1, 1, n, 4], %v: f32[1, 1, n, 4], %keep: bool[1, 1, 1, n]) {{
      {}
      %y = aten::scaled_dot_product_attention(%q, %k, %v, {}, None, True)
      return %y
    }})",
                longest, mask, arguments);
}

TEST_CASE("long attention needs memory in proportion to its length, and keeps its answers") {
  struct Masking {
    std::string_view mask, arguments;
  };
  constexpr Masking kMaskings[] = {
      {"", "None, 0.0, True"},
      {"", "%keep, 0.0, True"},
      {"%ones = aten::full([n, n], -1000.0, f32); %mask = aten::triu(%ones, 1)", "%mask, 0.0, False"},
      {R"(%keys = aten::arange(n); %queries = aten::unsqueeze(%keys, 1); %behind = aten::sub.Tensor(%queries, %keys)
          %past = aten::ge.Scalar(%behind, 0); %near = aten::lt.Scalar(%behind, 3)
          %window = aten::bitwise_and.Tensor(%past, %near); %wide = aten::expand(%window, [1, 1, n, n])
          %mask = aten::bitwise_and.Tensor(%wide, %keep))",
       "%mask, 0.0, False"},
  };
  Dice dice(3);
  for (const auto& [mask, arguments] : kMaskings) {
    std::string text = longAttention(32768, mask, arguments);
    INFO(text);
    Method method = parseMethod(text);
    Calls calls{inputsAt(method, 1, dice), inputsAt(method, 256, dice), inputsAt(method, 515, dice)};
    Calls expected = interpret(method, calls);
    for (std::string_view backend : kCpuBackends) {
      uint64_t forHalf = conversionFor(longAttention(16384, mask, arguments), backend).arenaBytes;
      CHECK(conversionFor(text, backend).arenaBytes <= 2 * forHalf);
      checkClose(convertAndRun(method, backend, calls), expected);
    }
  }
}

TEST_CASE("a loop over chunks keeps only a few of them alive") {
  std::string text = "graph(%x: f32[32, 2048, 8], %w: f32[8, 512], %sum0: f32[2048]) {\n";
  for (int i = 0; i < 32; ++i) {
    std::string turn = R"(%in# = aten::select.int(%x, 0, #); %wide# = aten::mm(%in#, %w); %root# = aten::erf(%wide#)
                          %best# = aten::amax(%root#, [1]))";
    for (char each : turn) text += each == '#' ? format("{}", i) : std::string(1, each);
    text += format("; %sum{} = aten::add.Tensor(%sum{}, %best{})\n", i + 1, i, i);
  }
  text += "return %sum32 }";
  CHECK(conversionFor(text, "xnnpack").arenaBytes <= 2 * conversionFor(text, "portable").arenaBytes);
}

TEST_CASE("a loop that writes rows does not copy the whole tensor at each turn") {
  std::string text = "graph(%x: f32[3, 16, 2]) {\n%y = aten::neg(%x)\n";
  for (int i = 0; i < 8; ++i) {
    text += format("%one{} = aten::select.int(%y, 1, {}); %a{} = inplace aten::relu(%one{})\n", i, -1 - i, i, i);
    text +=
        format("%two{} = aten::slice.Tensor(%y, 1, {}, {}, 3); %b{} = inplace aten::neg(%two{})\n", i, i, i + 4, i, i);
  }
  Method method = parseMethod(text + "return %y }");
  Dice dice(4);
  Calls calls = randomCalls(method, dice, 2);
  for (std::string_view backend : kCpuBackends)
    checkClose(convertAndRun(method, backend, calls), interpret(method, calls));

  CallCounter counter;
  Session(programOf(method, {})).run("forward", viewsOf(calls[0]), &counter);
  CHECK(counter.calls["aten::index_put_"] == 15);
}

TEST_CASE("a tensor that is read after a write to its copy is not overwritten") {
  Method method = parseMethod(R"(graph(%x: f32[2, 2], %row: f32[1, 2], %at: i64[1]) {
    %y = aten::neg(%x); %flat = aten::view_copy(%y, [4]); %z = aten::index_put(%y, [%at], %row)
    %w = aten::exp(%x); %order = aten::arange(2); %back = aten::flip(%order, [0])
    %swapped = aten::index_put(%w, [%back], %w)
    return %z, %flat, %swapped })");
  Dice dice(5);
  Calls calls = randomCalls(method, dice, 4);
  for (std::string_view backend : kCpuBackends)
    checkClose(convertAndRun(method, backend, calls), interpret(method, calls));
}

TEST_CASE("a write in a chain of in-place calls and views makes no calls for the links before it") {
  constexpr int kLinks = 1500;
  std::string text = "graph(%x: f32[2, 3]) {\n%y0 = aten::clone(%x)\n";
  for (int i = 0; i < kLinks; ++i) {
    text += format("%t{} = aten::t(%y{}); %n{} = inplace aten::neg(%t{}); %y{} = inplace aten::sin(%n{})\n", i, i, i, i,
                   i + 1, i);
  }
  Method method = parseMethod(format("{}return %y{} }}", text, kLinks));
  // The limit counts the nodes that a pass makes and then drops.
  ScopedLimits few({.nodes = 4 * kLinks});
  CHECK(functionalized(method).graph->nodes.size() == 3 * kLinks);
}

}  // namespace
}  // namespace ptec
