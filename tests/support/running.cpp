#include "running.h"

#include <map>

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/compiler/passes/interpret.h"
#include "ptec/service/compare.h"
#include "testing.h"

namespace ptec {

OwnedTensor Dice::tensor(DType dtype, const Dims& sizes) {
  std::vector<double> values(sizes.product());
  for (double& value : values)
    value = isFloat(dtype) ? static_cast<double>(roll(-128, 128)) / 64 : static_cast<double>(roll(0, 1));
  Buffer elements(byteCount(dtype, sizes));
  convertElements(DType::F64, values.data(), 1, dtype, elements.data(), sizes.product());
  return {dtype, sizes, std::move(elements)};
}

Method parseMethod(std::string_view text) { return std::move(parseModel(text, "the test's IR", allOps()).at(0)); }

Calls randomCalls(const Method& method, Dice& dice, int count) {
  Calls calls(count);
  for (Tensors& inputs : calls) {
    std::map<std::string, int64_t> symbols;
    auto choose = [&](const Atom& symbol) -> Sym {
      return symbols.try_emplace(symbol.text, dice.roll(symbol.range.min, symbol.range.max)).first->second;
    };
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      if (method.inputs[i].role != Role::User) continue;
      Dims sizes;
      for (const Sym& size : method.graph->inputs[i]->type.shape) sizes.push_back(size.substitute(choose).fixed());
      inputs.push_back(dice.tensor(method.graph->inputs[i]->type.dtype, sizes));
    }
  }
  return calls;
}

Calls interpret(const Method& method, const Calls& calls) {
  Interpreter interpreter(method);
  Calls results;
  for (const Tensors& inputs : calls) results.push_back(interpreter.run(inputs));
  return results;
}

Calls convertAndRun(const Method& method, std::string_view backend, const Calls& calls) {
  ConvertOptions options;
  options.useBackend(backend);
  return runProgram(programOf(method, options), calls, method.name);
}

SourcePtr programOf(const Method& method, ConvertOptions options) {
  Model model;
  model.push_back(functionalized(method));
  options.passManager.verifiesTypes = true;
  MemorySink file;
  convert(model, file, options);
  return memorySource("the test's program", Buffer::copyOf(file.bytes()));
}

Calls runProgram(const SourcePtr& program, const Calls& calls, std::string_view method) {
  return runSession(Session(program), calls, method);
}

Calls runSession(Session session, const Calls& calls, std::string_view method) {
  Calls results;
  for (const Tensors& inputs : calls) {
    results.emplace_back();
    for (const Tensor& output : session.run(method, viewsOf(inputs)))
      results.back().push_back(OwnedTensor::copyOf(output));
  }
  return results;
}

const OpTable& kernelsForStockForms() {
  static const OpTable kTable = [] {
    std::vector<OpDef> rows;
    for (const Op& op : kernelOps().all()) {
      if (!allOps()[op.name].has(HasStockForm)) rows.push_back(static_cast<const OpDef&>(op));
    }
    OpTable table;
    table.add(rows);
    return table;
  }();
  return kTable;
}

void checkClose(const Calls& actual, const Calls& expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t call = 0; call < actual.size(); ++call) {
    REQUIRE(actual[call].size() == expected[call].size());
    for (size_t output = 0; output < actual[call].size(); ++output) {
      Difference difference = compare(actual[call][output].view(), expected[call][output].view());
      INFO(format("call {}, output {}: {}", call, output, difference.problem));
      CHECK(difference.problem.empty());
      CHECK(difference.share <= defaultTolerance(expected[call][output].dtype));
    }
  }
}

}  // namespace ptec
