#include "case_model.h"

#include "compose/families.h"
#include "testing.h"

namespace ptec {
namespace {

/// These work at only one size of some dim, which torch.export would therefore not leave dynamic.
bool fixesSizes(const Op& op) {
  constexpr std::string_view kNames[] = {"affine_grid", "grid_sampler", "chunk", "::cross"};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return op.name.find(name) != std::string::npos; });
}

}  // namespace

void checkEachCase(FunctionRef<std::string(const OperatorCase&)> problemOf, bool anyMayBeRefused) {
  for (const OperatorCase& each : operatorCases()) {
    std::string problem;
    try {
      problem = problemOf(each);
    } catch (const Error& error) {
      if (!(each.mayBeRefused || anyMayBeRefused) || error.code != Code::Unsupported) problem = error.message;
    }
    CHECK_MESSAGE(problem.empty(), format("{}\n  but {}", each.line, problem));
  }
}

const OwnedTensor& tensorOf(Operand* operand) { return static_cast<OperatorCase::Input*>(operand)->tensor; }

Vals build(Builder& b, const OperatorCase& each, FunctionRef<Value*(const OwnedTensor&)> valueOf) {
  std::vector<Arg> args = each.args;
  for (Arg& arg : args) arg.forEachOperand([&](Operand*& operand) { operand = valueOf(tensorOf(operand)); });
  Vals results = b.call(*each.op, std::move(args));
  check(results.size() == each.expected.size(), "there are {} results", results.size());
  return results;
}

CaseModel::CaseModel(const OperatorCase& each, bool varies) : source(each) {
  varies &= !fixesSizes(*each.op);
  Method& method = model.emplace_back();
  method.graph = std::make_unique<Graph>(allOps());
  Builder b(*method.graph);
  Vals results = build(b, each, [&](const OwnedTensor& tensor) {
    Shape shape = toShape(tensor.sizes);
    for (Sym& size : shape) {
      if (varies && size.fixed() > 1) size = Sym::symbol(format("n{}", size), {2, size.fixed() + 3});
    }
    method.inputs.push_back({format("x{}", inputs.size())});
    inputs.push_back(tensor.view());
    return method.graph->addInput({tensor.dtype, shape});
  });
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i] || !each.expected[i]) continue;
    method.graph->outputs.push_back(results[i].value());
    method.outputs.emplace_back();
    returned.push_back(i);
  }
}

std::string CaseModel::mismatch(std::span<const Tensor> outputs) const {
  check(outputs.size() == returned.size(), "there are {} outputs", outputs.size());
  std::string problem;
  for (size_t i = 0; i < outputs.size(); ++i) problem += source.mismatch(returned[i], outputs[i]);
  return problem;
}

}  // namespace ptec
