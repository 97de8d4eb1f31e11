#include "compiler/import/complex_rules.h"

#include "ptec/support/text.h"

namespace ptec {
namespace {

using Form = ComplexRule::Form;

constexpr ComplexRule kComplexRules[] = {
    // Views, and their copying forms.
    {Form::Linear,
     "_unsafe_view alias alias_copy as_strided as_strided_copy atleast_1d atleast_2d atleast_3d broadcast_tensors "
     "broadcast_to chunk contiguous detach detach_copy diagonal diagonal_copy dropout dsplit expand expand_as "
     "expand_copy flatten hsplit lift_fresh lift_fresh_copy linalg_diagonal meshgrid moveaxis movedim mT narrow "
     "narrow_copy numpy_T permute permute_copy positive ravel reshape reshape_as resolve_conj resolve_neg select "
     "select_copy slice slice_copy split split_copy split_with_sizes split_with_sizes_copy squeeze squeeze_copy "
     "swapaxes swapdims t t_copy tensor_split transpose transpose_copy unbind unbind_copy unflatten unfold unfold_copy "
     "unsafe_chunk unsafe_split unsqueeze unsqueeze_copy view view_as view_copy vsplit"},
    // Casts, copies and new tensors.
    {Form::Linear,
     "_to_copy clone convert_element_type copy empty empty_like empty_permuted empty_strided fill full full_like "
     "linspace new_empty new_empty_strided new_full new_zeros scalar_tensor to type_as zero zeros zeros_like"},
    // Joining, padding and rearranging.
    {Form::Linear,
     "_chunk_cat _pad_circular block_diag cartesian_prod cat channel_shuffle col2im column_stack combinations concat "
     "concatenate constant_pad_nd diag diag_embed diagflat dstack fft_fftshift fft_ifftshift flip fliplr flipud hstack "
     "im2col pad pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d reflection_pad3d repeat "
     "repeat_interleave replication_pad1d replication_pad2d replication_pad3d roll rot90 row_stack stack tile tril "
     "triu vstack"},
    // Indexing.
    {Form::Linear,
     "_unsafe_index _unsafe_index_put _unsafe_masked_index _unsafe_masked_index_put_accumulate as_strided_scatter "
     "diagonal_scatter embedding gather index index_add index_copy index_fill index_put index_select masked_fill "
     "masked_scatter masked_select put scatter scatter_add select_scatter slice_scatter take take_along_dim where"},
    // Sums and differences.
    {Form::Linear,
     "cumsum cumulative_trapezoid diff gradient lerp mean neg negative sum sum_to_size trace trapezoid trapz"},
    {Form::Linear, "eq isfinite", "aten::logical_and"},
    {Form::Linear, "isinf isnan ne not_equal", "aten::logical_or"},
    {Form::Linear, "var", "aten::add.Tensor"},
    {Form::Linear, "std", "aten::hypot"},
    {Form::Conjugating, "adjoint conj matrix_H mH"},
    {Form::Real, "eye new_ones ones ones_like"},
    {.form = Form::Product,
     .names = "_trilinear bilinear bmm chain_matmul conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
              "conv_transpose3d convolution cross dot einsum ger inner kron linalg_cross linalg_matmul "
              "linalg_multi_dot linear matmul mm mv outer tensordot",
     .addend = "bias"},
    {.form = Form::Product, .names = "addbmm addcmul addmm addmv addr baddbmm", .addend = "self"},
    {Form::InnerProduct, "linalg_vecdot vdot"},
    {Form::Magnitude,
     "all any argwhere count_nonzero frobenius_norm linalg_matrix_norm linalg_norm linalg_vector_norm logical_and "
     "logical_not logical_or logical_xor nonzero nonzero_numpy nonzero_static norm"},
};

constexpr std::string_view kDataNames[] = {"append", "end",    "fill", "fill_value", "other", "prepend",
                                           "self",   "source", "src",  "value",      "values"};

constexpr std::pair<std::string_view, std::string_view> kComplexSynonyms[] = {
    {"_conj_physical", "conj_physical"},
    {"absolute", "abs"},
    {"arccos", "acos"},
    {"arccosh", "acosh"},
    {"arcsin", "asin"},
    {"arcsinh", "asinh"},
    {"arctan", "atan"},
    {"arctanh", "atanh"},
    {"divide", "div"},
    {"multiply", "mul"},
    {"special_exp2", "exp2"},
    {"special_expit", "sigmoid"},
    {"special_expm1", "expm1"},
    {"special_log1p", "log1p"},
    {"special_sinc", "sinc"},
    {"subtract", "sub"},
    {"true_divide", "div"},
};

}  // namespace

const ComplexRule* complexRuleFor(std::string_view name) {
  for (const ComplexRule& rule : kComplexRules) {
    if (std::ranges::count(split(rule.names, " "), name) > 0) return &rule;
  }
  return nullptr;
}

bool holdsData(const Op& op, const Param& param) {
  using Kind = Param::Kind;
  if (!param.takesTensors() && param.kind != Kind::Scalar && param.kind != Kind::Float) return false;
  bool isFirst = &param == op.params.data();
  return (isFirst && param.name != "condition") || std::ranges::count(kDataNames, param.name) > 0;
}

const Op* complexRowFor(const OpTable& ops, std::string_view name) {
  if (const Op* exact = ops.find(format("complex::{}", name))) return exact;
  std::string_view base = name.substr(0, name.find('.'));
  constexpr std::string_view kOperandKinds[] = {"", ".Scalar", ".Tensor", ".Tensor_Scalar"};
  if (std::ranges::count(kOperandKinds, name.substr(base.size())) == 0) return nullptr;
  for (auto [synonym, regular] : kComplexSynonyms) {
    if (base == synonym) base = regular;
  }
  for (std::string_view overload : {"", ".Tensor", ".Tensor_Tensor"}) {
    if (const Op* row = ops.find(format("complex::{}{}", base, overload))) return row;
  }
  return nullptr;
}

}  // namespace ptec
