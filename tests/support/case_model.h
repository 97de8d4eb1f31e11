// The recorded operator cases as graphs.
#pragma once

#include "operator_case.h"
#include "ptec/compiler/ir/builder.h"
#include "ptec/compiler/ir/method.h"

namespace ptec {

/// Reports each case for which `problemOf` gives a text or throws. Refusals are not reported but returned, as outlines.
[[nodiscard]] std::vector<std::string> checkEachCase(FunctionRef<std::string(const OperatorCase&)> problemOf);

/// Requires tests/operators/expected/`name`.txt to have exactly these lines, or writes them if PTEC_UPDATE is set.
void checkExpected(std::string_view name, std::vector<std::string> lines);
/// For each operator that has some among `cases`, a line with how many.
std::vector<std::string> countByOperator(std::span<const OperatorCase* const> cases);

const OwnedTensor& tensorOf(Operand* operand);
/// Adds the call, on the values that `valueOf` gives for its tensors.
Vals build(Builder& b, const OperatorCase& each, FunctionRef<Value*(const OwnedTensor&)> valueOf);

/// A case as a method that takes the tensors and returns the results that ptec computes.
struct CaseModel {
  /// With `varies`, every size above 1 is a symbol, the same one for equal sizes.
  CaseModel(const OperatorCase& each, bool varies);

  /// Changes no value, but makes an operator that only moves a few elements worth delegating.
  void addArithmetic();
  /// Empty if these are PyTorch's answers.
  std::string mismatch(std::span<const Tensor> outputs) const;

  const OperatorCase& source;
  Model model;
  std::vector<Tensor> inputs;
  std::vector<size_t> returned;
};

}  // namespace ptec
