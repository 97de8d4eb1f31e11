#include "compiler/import/operator_names.h"

#include <algorithm>

namespace ptec {
namespace {

/// In-place operators whose functional form is not simply the name without its underscore.
constexpr std::pair<std::string_view, std::string_view> kIrregular[] = {
    {"aten::pow_.Scalar", "aten::pow.Tensor_Scalar"},
    {"aten::pow_.Tensor", "aten::pow.Tensor_Tensor"},
    {"aten::floor_divide_.Tensor", "aten::floor_divide"},
    {"aten::float_power_.Scalar", "aten::float_power.Tensor_Scalar"},
    {"aten::float_power_.Tensor", "aten::float_power.Tensor_Tensor"},
    {"aten::ldexp_", "aten::ldexp.Tensor"},
    {"aten::normal_", "aten::normal_functional"},
    {"aten::bernoulli_.float", "aten::bernoulli.p"},
    {"aten::transpose_", "aten::transpose.int"},
    {"aten::__iand__.Tensor", "aten::__and__.Tensor"},
    {"aten::__iand__.Scalar", "aten::__and__.Scalar"},
    {"aten::__ior__.Tensor", "aten::__or__.Tensor"},
    {"aten::__ior__.Scalar", "aten::__or__.Scalar"},
    {"aten::__ixor__.Tensor", "aten::__xor__.Tensor"},
    {"aten::__ixor__.Scalar", "aten::__xor__.Scalar"},
    {"aten::__ilshift__.Tensor", "aten::__lshift__.Tensor"},
    {"aten::__ilshift__.Scalar", "aten::__lshift__.Scalar"},
    {"aten::__irshift__.Tensor", "aten::__rshift__.Tensor"},
    {"aten::__irshift__.Scalar", "aten::__rshift__.Scalar"},
};

}  // namespace

ResolvedOperator resolveOperator(const OpTable& ops, std::string_view target) {
  std::vector<std::string_view> parts = split(target, ".");
  if (parts.size() < 4 || parts.size() > 5 || parts[0] != "torch" || parts[1] != "ops") return {std::string(target)};
  std::string base = format("{}::{}", parts[2], parts[3]);
  std::string overload = parts.size() == 4 || parts[4] == "default" ? "" : format(".{}", parts[4]);

  ResolvedOperator resolved{base + overload};
  if (parts[2] == "ptec") return resolved;
  resolved.inPlace = base.ends_with('_') && !base.ends_with("__");
  std::string functional = resolved.inPlace ? base.substr(0, base.size() - 1) + overload : resolved.name;
  for (auto [inPlace, regular] : kIrregular) {
    if (inPlace != resolved.name) continue;
    functional = regular;
    resolved.inPlace = true;
  }
  resolved.op = ops.find(functional);
  // The graph names the reshaped tensor from then on, so an in-place view is just a view.
  if (resolved.op && resolved.op->isView()) resolved.inPlace = false;
  return resolved;
}

}  // namespace ptec
