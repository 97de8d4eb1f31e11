#include "case_model.h"

#include <cstdlib>
#include <map>

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/files.h"
#include "testing.h"

namespace ptec {
namespace {

/// These work at only one size of some dim, which torch.export would therefore not leave dynamic.
bool fixesSizes(const Op& op) {
  constexpr std::string_view kNames[] = {"affine_grid", "grid_sampler", "chunk", "::cross"};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return op.name.find(name) != std::string::npos; });
}

}  // namespace

std::vector<std::string> checkEachCase(FunctionRef<std::string(const OperatorCase&)> problemOf) {
  std::vector<std::string> refused;
  for (const OperatorCase& each : operatorCases()) {
    std::string problem;
    try {
      problem = problemOf(each);
    } catch (const Error& error) {
      if (error.code == Code::Unsupported) {
        refused.push_back(each.outline());
      } else {
        problem = error.message;
      }
    }
    CHECK_MESSAGE(problem.empty(), format("{}\n  but {}", each.line, problem));
  }
  return refused;
}

void checkExpected(std::string_view name, std::vector<std::string> lines) {
  if (std::getenv("PTEC_OPERATOR_CASES")) {
    MESSAGE(format("{}: {} lines, not compared, because the list is for the recorded cases", name, lines.size()));
    return;
  }
  std::ranges::sort(lines);
  std::string path = repositoryPath(format("tests/operators/expected/{}.txt", name));
  if (std::getenv("PTEC_UPDATE")) {
    std::unique_ptr<OutputFile> file = createFile(path);
    file->write(0, bytesOf(join(lines, "", [](const std::string& line) { return line + "\n"; })));
    return file->commit();
  }
  Blob contents = openFile(path)->readAll();
  std::vector<std::string> listed, added, lost;
  for (std::string_view line : split(contents.text(), "\n")) {
    if (!line.empty()) listed.emplace_back(line);
  }
  std::ranges::set_difference(lines, listed, std::back_inserter(added));
  std::ranges::set_difference(listed, lines, std::back_inserter(lost));
  CHECK_MESSAGE(
      (added.empty() && lost.empty()),
      format("{} lacks:\n{}\nand should not have:\n{}\nIf that is intended, run ptec_tests with PTEC_UPDATE=1.", path,
             join(added, "\n"), join(lost, "\n")));
}

std::vector<std::string> countByOperator(std::span<const OperatorCase* const> cases) {
  std::map<std::string_view, int> counts;
  for (const OperatorCase* each : cases) ++counts[each->op->name];
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [name, count] : counts) lines.push_back(format("{} {}", name, count));
  return lines;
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

void CaseModel::addArithmetic() {
  Builder b(*model[0].graph);
  for (Value*& output : b.graph.outputs) {
    if (output->type.rank() > 0 && !isComplex(output->type.dtype)) output = b[output].op("maximum", b[output]).value();
  }
}

std::string CaseModel::mismatch(std::span<const Tensor> outputs) const {
  check(outputs.size() == returned.size(), "there are {} outputs", outputs.size());
  std::string problem;
  for (size_t i = 0; i < outputs.size(); ++i) problem += source.mismatch(returned[i], outputs[i]);
  return problem;
}

}  // namespace ptec
