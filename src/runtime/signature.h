// What a method takes and gives, and the check of each call against that.
#pragma once

#include "ptec/runtime/plan.h"

namespace ptec {

/// Sets `plan.signature` and the instructions' locations from the file's metadata, which must agree with the plan.
void adoptSignature(MethodPlan& plan, const Metadata& metadata);
/// For a file without metadata: ports are numbered, and a varying dim is known only by its maximum.
void deriveSignature(MethodPlan& plan);

/// "float32[1, 2..256]"
std::string describeType(const Type& type);

class InputChecker {
 public:
  explicit InputChecker(std::vector<Port> ports);
  /// Refuses, by name, an input of the wrong dtype or rank, and a dim that is out of range or disagrees with another.
  void check(std::span<const Tensor> inputs);

 private:
  /// The dim from which a symbol takes its value.
  struct Binding {
    Affine form;
    size_t input;
    int dim;
  };
  const Binding* bindingOf(const Atom& symbol) const;
  void checkDim(std::span<const Tensor> inputs, size_t input, int dim) const;
  [[noreturn]] void refuse(const Tensor& given, size_t input, const std::string& cause,
                           const std::string& advice = "") const;

  std::vector<Port> ports_;
  std::vector<Binding> bindings_;
};

}  // namespace ptec
