// Python's arithmetic on the numbers of an exported graph.
#pragma once

#include "ptec/compiler/ir/graph.h"

namespace ptec {

/// Each number is a bool, a float, an integer that may vary, or a rank-0 tensor. Integer arithmetic stays symbolic
/// where it can, so that the ranges can prove a comparison. The rest becomes `ptec::python` calls in the graph.
class PythonNumbers {
 public:
  explicit PythonNumbers(Graph& graph, Loc loc = nullptr) : graph_(graph), loc_(std::move(loc)) {}

  /// `function` is named as in a `GuardCall`. Refuses one that a program cannot compute as Python does.
  Arg call(std::string_view function, std::vector<Arg> operands);
  /// Makes a run fail unless `condition` is true.
  void assertTrue(const Arg& condition, const std::string& message);

 private:
  Arg unary(std::string_view function, const Arg& x);
  Arg binary(std::string_view function, const Arg& a, const Arg& b);
  Arg logical(std::string_view function, const Arg& a, const Arg& b);
  Arg power(const Arg& base, const Arg& exponent);
  Arg truth(const Arg& x);
  Arg addNode(std::string_view function, std::vector<Arg> operands, DType result);

  Graph& graph_;
  Loc loc_;
};

}  // namespace ptec
