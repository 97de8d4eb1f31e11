// The fused operators behind nn.MultiheadAttention and nn.TransformerEncoderLayer,
// mixtures of experts, and the bilinear layer.
#include "compiler/decompose/layers.h"
#include "support/math.h"

namespace ptec {
namespace {

/// Softmax over the scores that `mask` does not hide. A mask of type 1 is [batch, keys].
Val maskedSoftmax(const Call& c, Val scores, int64_t dim) {
  if (Val mask = c["mask"]) {
    bool hidesKeys = c.has("mask_type") && c.integer("mask_type") == 1 && mask.rank() == 2 && scores.rank() == 4;
    scores = where((hidesKeys ? mask.unsqueeze(1).unsqueeze(1) : mask).to(DType::Bool), -math::kInfinity, scores);
  }
  return scores.op("_softmax", dim, /*half_to_float=*/false);
}

/// The output, and each head's weights.
Vals attend(const Call& c, const Vals& queryKeyValue, const Sym& heads) {
  Sym width = c.sym("embed_dim");
  Vals projected;
  for (int i = 0; i < 3; ++i) {
    auto part = [&](std::string_view name) { return c[name].slice(0, i * width, (i + 1) * width); };
    Val x = queryKeyValue[i].op("linear", part("qkv_weight"), part("qkv_bias"));
    projected.push_back(x.view({x.size(0), x.size(1), heads, width / heads}).transpose(1, 2));
  }
  Val query = projected[0] * c.b.full({}, width / heads, DType::F64).op("rsqrt");
  Val weights = maskedSoftmax(c, query.op("matmul", projected[1].transpose(2, 3)), -1);
  Val mixed = weights.op("matmul", projected[2]).transpose(1, 2).flatten(2);
  return {mixed.op("linear", c["proj_weight"], c["proj_bias"]), weights};
}

Vals multiHeadAttention(Call& c) {
  Vals results = attend(c, {c["query"], c["key"], c["value"]}, c.sym("num_head"));
  if (!c.flag("need_weights")) return wanted(c, results[0]);
  return {results[0], c.flag("average_attn_weights") ? results[1].mean({1}) : results[1]};
}

Vals encoderLayer(Call& c) {
  auto residual = [&](Val x, int index, FunctionRef<Val(Val)> block) {
    auto norm = [&](Val y) {
      return y.op("layer_norm", c.sym("embed_dim"), c[format("norm_weight_{}", index)],
                  c[format("norm_bias_{}", index)], c.arg("eps"));
    };
    return c.flag("norm_first") ? x + block(norm(x)) : norm(x + block(x));
  };
  Val attended = residual(c.input(), 1, [&](Val x) { return attend(c, {x, x, x}, c.sym("num_heads"))[0]; });
  return residual(attended, 2, [&](Val x) {
    Val hidden = x.op("linear", c["ffn_weight_1"], c["ffn_bias_1"]).op(c.flag("use_gelu") ? "gelu" : "relu");
    return hidden.op("linear", c["ffn_weight_2"], c["ffn_bias_2"]);
  });
}

Types inferGroupedProduct(const Args& a) {
  const Type& rows = a.self();
  const Type& matrices = a.type("matrices");
  const Type& ends = a.type("ends");
  check(rows.rank() == 2 && matrices.rank() == 3 && rows.dtype == matrices.dtype,
        "groups of {} cannot be multiplied by {}", rows, matrices);
  check(ends.rank() == 1 && isInteger(ends.dtype), "the groups' ends must be a vector of integers, not {}", ends);
  sameSize(rows.size(1), matrices.size(1), "the inner sizes");
  sameSize(ends.size(0), matrices.size(0), "the numbers of groups and of matrices");
  return {rows.with({rows.size(0), matrices.size(2)})};
}

/// Every matrix sees every row, which needs no loop and no size that depends on the data.
Vals multiplyByEveryMatrix(Call& c) {
  Val rows = c.input();
  Val matrices = c["matrices"];
  Val isBeforeEnd = c.b.arange(rows.size(0)).unsqueeze(1) < c["ends"];
  Val y = c.b.full({rows.size(0), matrices.size(2)}, 0, rows.dtype());
  for (int64_t group = matrices.size(0).fixed(); group-- > 0;) {
    y = where(isBeforeEnd.slice(1, group, group + 1), rows.op("matmul", matrices.select(0, group)), y);
  }
  return y;
}

Vals groupedProduct(Call& c) {
  constexpr int64_t kMaxGroups = 4096;
  Val rows = c.input();
  Val matrices = c.b.number(c.all()[1]);
  bool hasGroupsOfRows = c.has("offs") && rows.rank() == 2 && matrices.rank() == 3 && !c.has("bias");
  supportOnly(hasGroupsOfRows && matrices.size(0).fixed() > 0 && matrices.size(0).fixed() <= kMaxGroups,
              "a grouped product is supported only for groups of rows, each with its own matrix");
  return rows.op("ptec::grouped_matmul", matrices, c["offs"]);
}

Val bilinearForm(Val left, Val weight, Val right) {
  checkRank(weight.type(), 3, "a bilinear layer's weight");
  Val partial = right.op("linear", weight.flatten(0, 1)).op("unflatten.int", -1, Shape{weight.size(0), weight.size(1)});
  return (partial * left.unsqueeze(-2)).sum({-1}).to(left.dtype());
}

Vals bilinear(Call& c) {
  Val y = bilinearForm(c["input1"], c["weight"], c["input2"]);
  return c.has("bias") ? y + c["bias"] : y;
}

Vals trilinear(Call& c) {
  supportOnly(c.integers("expand1") == Dims{1, 3} && c.integers("expand2") == Dims{0} &&
                  c.integers("expand3") == Dims{1, 2} && c.integers("sumdim") == Dims{2, 3},
              "_trilinear is supported only as nn.Bilinear uses it; write this product with einsum");
  return bilinearForm(c["i1"], c["i2"], c["i3"]);
}

#define PTEC_PROJECTIONS "Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, "

constexpr OpDef kTransformers[] = {
    {.schema = "aten::_masked_softmax(Tensor self, Tensor mask, int? dim=None, int? mask_type=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = [](Call& c) -> Vals { return maskedSoftmax(c, c.input(), c.has("dim") ? c.dim() : -1); }},
    {.schema =
         "aten::_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int embed_dim, int "
         "num_head, " PTEC_PROJECTIONS "Tensor? mask=None, bool need_weights=True, bool average_attn_weights=True, "
         "int? mask_type=None) -> (Tensor, Tensor)",
     .traits = RoundsOnce,
     .decompose = multiHeadAttention},
    {.schema = "aten::_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int num_heads, " PTEC_PROJECTIONS
               "bool use_gelu, bool norm_first, float eps, Tensor norm_weight_1, Tensor norm_bias_1, Tensor "
               "norm_weight_2, Tensor norm_bias_2, Tensor ffn_weight_1, Tensor ffn_bias_1, Tensor ffn_weight_2, Tensor "
               "ffn_bias_2, Tensor? mask=None, int? mask_type=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = encoderLayer},
    // Multiplies the rows before `ends[0]` by the first matrix, those up to `ends[1]` by the second, and so on.
    {.schema = "ptec::grouped_matmul(Tensor self, Tensor matrices, Tensor ends) -> Tensor",
     .traits = Late | OffersParts,
     .infer = inferGroupedProduct,
     .decompose = multiplyByEveryMatrix},
    {.schema = "aten::_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None) -> Tensor",
     .decompose = groupedProduct},
    // What Hugging Face's mixtures of experts call where `_grouped_mm` does not take their dtype.
    {.schema = "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
     .decompose = groupedProduct},
    {.schema = "aten::bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor",
     .traits = RoundsOnce,
     .decompose = bilinear},
    {.schema = "aten::_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, int[] "
               "sumdim, int unroll_dim=1) -> Tensor",
     .traits = RoundsOnce,
     .decompose = trilinear},
};

}  // namespace

std::span<const OpDef> transformerOps() { return kTransformers; }

}  // namespace ptec
