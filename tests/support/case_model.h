// The recorded operator cases as graphs.
#pragma once

#include "ir/builder.h"
#include "ir/method.h"
#include "operator_case.h"

namespace ptec {

/// Reports each case for which `problemOf` gives a text or throws, unless that is a refusal which may be made.
void checkEachCase(FunctionRef<std::string(const OperatorCase&)> problemOf, bool anyMayBeRefused = false);

const OwnedTensor& tensorOf(Operand* operand);
/// Adds the call, on the values that `valueOf` gives for its tensors.
Vals build(Builder& b, const OperatorCase& each, FunctionRef<Value*(const OwnedTensor&)> valueOf);

/// A case as a method that takes the tensors and returns the results that ptec computes.
struct CaseModel {
  /// With `varies`, every size above 1 is a symbol, the same one for equal sizes.
  CaseModel(const OperatorCase& each, bool varies);

  /// Empty if these are PyTorch's answers.
  std::string mismatch(std::span<const Tensor> outputs) const;

  const OperatorCase& source;
  Model model;
  std::vector<Tensor> inputs;
  std::vector<size_t> returned;
};

}  // namespace ptec
