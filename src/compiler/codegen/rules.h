// How each operator becomes formulas.
#pragma once

#include "compiler/codegen/algebra.h"
#include "compiler/partition/inspection.h"

namespace ptec::codegen {

struct Rule {
  std::string_view op;
  Lowering lower;
  /// Beyond what is checked for every operator. May be null.
  Refusal (*refuses)(const Node&) = nullptr;
  bool callsLibrary = false;
};

std::span<const Rule> pointwiseRules();
std::span<const Rule> movementRules();
std::span<const Rule> reductionRules();
std::span<const Rule> windowRules();
std::span<const Rule> libraryRules();

inline Refusal refusesIntegers(const Node& node) {
  return unless(isFloat(node.result()->type.dtype), "it is generated only for floats");
}

}  // namespace ptec::codegen
