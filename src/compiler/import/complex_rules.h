// How a call on complex tensors follows from calls of the same operator on real ones.
#pragma once

#include <string_view>

#include "ptec/ops/op.h"

namespace ptec {

struct ComplexRule {
  enum class Form : uint8_t {
    /// One call on the real parts of the data, and one on the imaginary parts.
    Linear,
    /// The same, and the result is conjugated. In PyTorch it is a view.
    Conjugating,
    /// The result has no imaginary part.
    Real,
    /// Linear in each tensor, apart from one that is only added.
    Product,
    /// The same, with the first tensor conjugated.
    InnerProduct,
    /// Depends only on the elements' magnitudes.
    Magnitude,
  };

  Form form;
  /// The operators, without their overloads, between spaces.
  std::string_view names;
  /// For a `Linear` rule, the operator that makes the result out of the two calls' results, if they are not its parts.
  std::string_view joinedBy = {};
  /// For a product, the parameter that is added.
  std::string_view addend = {};
};

/// `name` has neither a namespace nor an overload. Null if there is no rule.
const ComplexRule* complexRuleFor(std::string_view name);
/// Whether `param` holds what a linear operator works on, as opposed to positions, masks and coefficients.
bool holdsData(const Op& op, const Param& param);
/// The `complex::` row for "add.Scalar" or the like. One row serves an operator's synonyms, and numbers as operands.
const Op* complexRowFor(const OpTable& ops, std::string_view name);

}  // namespace ptec
