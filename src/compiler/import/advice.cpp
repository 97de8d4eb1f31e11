#include "compiler/import/advice.h"

#include <algorithm>

namespace ptec {
namespace {

/// What PyTorch's default decompositions turn into operators that ptec has. It leaves most others as they are.
/// tests/conformance/advice.py tries each.
constexpr std::string_view kDecomposedByPyTorch[] = {
    "aten::_cast_Byte",
    "aten::_cast_Char",
    "aten::_cast_Double",
    "aten::_cast_Float",
    "aten::_cast_Half",
    "aten::_cast_Int",
    "aten::_cast_Long",
    "aten::_cast_Short",
    "aten::_dim_arange",
    "aten::_pad_enum",
    "aten::_scaled_dot_product_attention_math",
    "aten::data",
    "aten::flatten_dense_tensors",
    "aten::pad_sequence",
    "aten::to_dense",
    "aten::unflatten_dense_tensors",
    "aten::unsafe_split_with_sizes",
    "aten::vander",
};

/// The overloads that take `out=`, besides those whose names say so.
constexpr std::string_view kOtherOutOverloads[] = {
    "dim_max", "dim_min", "dim_values", "values", "values_stable",
};

bool takesOut(std::string_view overload) {
  return overload.starts_with("out") || overload.ends_with("out") ||
         std::ranges::count(kOtherOutOverloads, overload) > 0;
}

bool hasOverloadOf(const OpTable& ops, std::string_view base) {
  return std::ranges::any_of(ops.all(), [&](const Op& op) { return split(op.name, ".")[0] == base; });
}

bool isHelpedByDecompositions(const OpTable& ops, std::string_view name) {
  if (std::ranges::count(kDecomposedByPyTorch, name) > 0) return true;
  // Decomposing also replaces a call with `out=` by one that returns its result.
  std::vector<std::string_view> parts = split(name, ".");
  return parts.size() == 2 && takesOut(parts[1]) && hasOverloadOf(ops, parts[0]);
}

}  // namespace

std::string adviceOnMissingOperator(const OpTable& ops, std::string_view name) {
  if (!name.starts_with("aten::")) return "write it with PyTorch's own operators";
  if (name == "aten::_pack_padded_sequence")
    return "torch.export records the wrong shape for it, so keep the batch padded and mask it by its lengths";
  if (isHelpedByDecompositions(ops, name)) return "save program.run_decompositions() instead, which replaces it";
  return "rewrite that line with operators that `ptec operators` lists";
}

}  // namespace ptec
