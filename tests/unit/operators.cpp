// Every operator against PyTorch's recorded answers. tests/operators/record.py writes the cases.
#include <set>

#include "compose/families.h"
#include "ir/evaluate.h"
#include "operator_case.h"
#include "testing.h"

namespace ptec {
namespace {

const OwnedTensor& tensorOf(Operand* operand) { return static_cast<OperatorCase::Input*>(operand)->tensor; }

/// Reports each case for which `problemOf` gives a text or throws, unless that is a refusal which may be made.
void checkEachCase(FunctionRef<std::string(const OperatorCase&)> problemOf) {
  for (const OperatorCase& each : operatorCases()) {
    std::string problem;
    try {
      problem = problemOf(each);
    } catch (const Error& error) {
      if (!each.mayBeRefused || error.code != Code::Unsupported) problem = error.message;
    }
    CHECK_MESSAGE(problem.empty(), format("{}\n  but {}", each.line, problem));
  }
}

Vals build(Builder& b, const OperatorCase& each, FunctionRef<Value*(const OwnedTensor&)> valueOf) {
  std::vector<Arg> args = each.args;
  for (Arg& arg : args) arg.forEachOperand([&](Operand*& operand) { operand = valueOf(tensorOf(operand)); });
  Vals results = b.call(*each.op, std::move(args));
  check(results.size() == each.expected.size(), "there are {} results", results.size());
  return results;
}

TEST_CASE("kernels give PyTorch's answers") {
  checkEachCase([](const OperatorCase& each) {
    std::string problem;
    // Like the stock kernel, ours leaves three-dimensional convolutions to their decomposition.
    if (!each.op->kernel || (each.op->name == "aten::convolution" && each.inputs[0].type.rank() == 5)) return problem;
    std::vector<OwnedTensor> results = evaluate(*each.op, each.args, [](Operand* input) { return tensorOf(input); });
    check(results.size() == each.expected.size(), "there are {} results", results.size());
    for (size_t i = 0; i < results.size(); ++i) problem += each.mismatch(i, results[i].view());
    return problem;
  });
}

TEST_CASE("calls on constants fold to PyTorch's answers") {
  checkEachCase([](const OperatorCase& each) {
    std::string problem;
    if (each.op->has(Random)) return problem;
    Graph graph(allOps());
    Builder b(graph);
    Vals results = build(b, each, [&](const OwnedTensor& tensor) { return graph.addConstant(Constant::of(tensor)); });
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i]) continue;
      const ConstantPtr& constant = results[i].value()->constant;
      problem += constant ? each.mismatch(i, constant->load().view()) : "it does not fold";
    }
    return problem;
  });
}

}  // namespace
}  // namespace ptec
