// Inputs that the runtime reads where the caller holds them.
#include "runtime/borrowing.h"

#include "running.h"
#include "runtime/program_file.h"
#include "testing.h"

namespace ptec {
namespace {

SourcePtr programFor(const Method& method, std::string_view backend) {
  ConvertOptions options;
  options.targets = targetsOf(backend);
  return programOf(method, options);
}

TEST_CASE("an input is borrowed unless it is written to, and needs slack if it is delegated") {
  Method method = parseMethod(R"(graph(%read: f32[2, 6], %written: f32[3], %delegated: f32[5]) {
    %flat = aten::view_copy(%read, [12])
    %a = aten::cumsum(%flat, 0)
    %b = aten::cumsum(%written, 0)
    %c = aten::sigmoid(%delegated)
    return %a, %c, %b into %written
  })");
  std::vector<InputNames> inputs =
      findInputNames(ProgramFile(programFor(method, "xnnpack")).methods[0], std::array<size_t, 1>{1});
  CHECK(inputs[0].isBorrowable);
  CHECK(inputs[0].aliases.size() == 1);
  CHECK(!inputs[0].needsSlack);
  CHECK(!inputs[1].isBorrowable);
  CHECK(inputs[2].isBorrowable);
  CHECK(inputs[2].needsSlack);
}

TEST_CASE("a delegate reads owned inputs in place, and its results may reuse their planned memory") {
  for (std::string_view rows : {"4", "n"}) {
    Method method = parseMethod(format(R"(symbol n in [1..4]
    graph(%x: f32[{0}, 7]) {{
      %flat = aten::view_copy(%x, [-1])
      %a = aten::sigmoid(%flat)
      %b = aten::cumsum(%a, 0)
      %c = aten::sigmoid(%b)
      %d = aten::cumsum(%c, 0)
      return %d
    }})",
                                       rows));
    Dice dice(2);
    Session session(programFor(method, "xnnpack"));
    for (const Tensors& call : randomCalls(method, dice, 4)) {
      Tensors original{OwnedTensor::copyOf(call[0].view())};
      Calls expected = interpret(method, {original});
      checkClose({{OwnedTensor::copyOf(session.runOwned("forward", call)[0])}}, expected);
      checkClose({call}, {original});

      // A sanitizer reports any read past the end of this.
      std::vector<float> unpadded(call[0].view().as<float>(), call[0].view().as<float>() + call[0].view().numel());
      std::array inputs{Tensor{DType::F32, call[0].sizes, unpadded.data()}};
      checkClose({{OwnedTensor::copyOf(session.run("forward", inputs)[0])}}, expected);
    }
  }
}

TEST_CASE("views follow a borrowed input from call to call, and an output may be the next input") {
  for (std::string_view rows : {"4", "n"}) {
    Method method = parseMethod(format(R"(symbol n in [1..4]
    graph(%x: f32[{0}, 6]) {{
      %halves = aten::view_copy(%x, [{0}, 2, 3])
      %a = aten::flip(%halves, [1])
      %b = aten::cumsum(%a, 2)
      %c = aten::flip(%b, [2])
      %d = aten::add.Tensor(%c, %halves)
      %y = aten::view_copy(%d, [{0}, 6])
      return %y
    }})",
                                       rows));
    Dice dice(1);
    Calls calls = randomCalls(method, dice, 4);
    checkClose(convertAndRun(method, "portable", calls), interpret(method, calls));

    Session session(programFor(method, "portable"));
    std::array once{session.run("forward", viewsOf(calls[0]))[0]};
    Tensors twice{OwnedTensor::copyOf(session.run("forward", once)[0])};
    checkClose({twice}, interpret(method, interpret(method, {calls[0]})));
  }
}

}  // namespace
}  // namespace ptec
